/* vm/image/images.h - the native images of this process: the class library's, and the program's.
 *
 * An image stands in for the baseline tier alone. Its methods count their calls, and are optimized, like any other.
 * Threads: aot_open_* come before any other thread; then any thread may call the rest. */
#pragma once

#include "vm/code/code.h"
#include "vm/image/writer.h"
#include "vm/types/module.h"

#define LIBRARY_IMAGE_NAME "library.image" /* beside CoreLib */

/* For --pack: appends a part of the library's image, as a file. False if there is no usable image. */
bool aot_pack_library(AotSelection selection, Text *file);

/* For the launcher, which does not know the program or its options yet. */
void aot_preload(void);

/* Names another file than the one beside CoreLib, before aot_open. The string must stay. */
void aot_use_library_image(const char *path);

/* `program` may be NULL, and then no image is made. Opens the images that the options allow. One that does not fit is
 * ignored, and --jit-stats says why. */
void aot_open(const Module *program);

/* The method's code and new cells from an image, for the caller to publish; NULL if none has it. Managed mode; may run
 * managed code, and sets `*threw` if that left an exception pending. */
const Code *aot_find_code(Method *method, uintptr_t **cells, bool *threw);

/* For --make-image: notes a method that had to be compiled; and at exit, writes the image. False after printing why. */
void aot_note_compiled(Method *method);
bool aot_finish(ImageCompiler *compile);
