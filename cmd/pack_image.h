/* cmd/pack_image.h - the native image of a packed program. */
#pragma once

#include "vm/types/module.h"

typedef struct {
    /* The build of an assembly that is packed; NULL if there is none of that name. */
    const Image *(*find)(const char *name, void *data);
    void *data;
    Image *const *assemblies; /* all of them */
    uint32_t assembly_count;
    size_t max_spare_bytes; /* of the code of the frameworks' images, where nothing says that the program needs it */
} PackedAssemblies;

/* Appends the file of an image with the methods that the program's own image, the cache and the frameworks' images
 * have for these assemblies. False if there are none. */
bool pack_image(const Module *program, const PackedAssemblies *packed, Text *file);
