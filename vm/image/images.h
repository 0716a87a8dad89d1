/* vm/image/images.h - the native images of this process: those installed with the class library, the program's own,
 * and those of the cache.
 *
 * An image stands in for the baseline tier alone. Its methods count their calls, and are optimized, like any other.
 * Threads: aot_open and what comes before it come before any other thread; then any thread may call the rest. */
#pragma once

#include "vm/image/image.h"
#include "vm/image/writer.h"
#include "vm/types/module.h"

#define LIBRARY_IMAGE_NAME "library.image" /* beside CoreLib; a further framework's is library-NAME.image */

/* Names another file than the one beside CoreLib, before aot_open. The string must stay. */
void aot_use_library_image(const char *path);
const char *aot_library_image_path(void);

/* Puts a snapshot's image before all others. Its code must have been added to the code cache's spans. */
void aot_use_snapshot(AotFile *file);

/* Opens the images that the options allow. One that does not fit is ignored, and --jit-stats says why. `program` may be
 * NULL, and then no image is made. */
void aot_open(const Module *program);

AotFile *aot_program_file(void); /* from --make-image; NULL if there is none */

/* For a process that fills the cache, in place of that. The folder has been chosen. */
void aot_open_for_filling(void);

/* Calls `visit` for each image that may have methods of the module, until it returns true. Returns whether it did. */
bool aot_visit_files(Module *module, bool (*visit)(AotFile *file, void *data), void *data);

/* Where an image has a method, with all its links good. */
typedef struct {
    AotImage *image;
    const AotMethod *method;
    bool is_absent; /* an image says that the method was tried, and could not be put there */
} AotFind;

/* May run managed code, and fails only if that left an exception pending. */
bool aot_find(const AotKey *key, AotFind *find, Error *err);

/* The method's code and its cells from an image, for the caller to publish; NULL if none has it. Managed mode; may run
 * managed code, and sets `*threw` if that left an exception pending. */
const Code *aot_find_code(Method *method, uintptr_t **cells, bool *threw);

/* For --make-image: notes a method that had to be compiled; and at exit, writes the image. False after printing why. */
void aot_note_compiled(Method *method);
bool aot_finish(ImageCompiler *compile);
/* The process begins to exit. Even the shortest run does that, so the methods from here on come first in the image. */
void aot_note_exit(void);
