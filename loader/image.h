/* loader/image.h - a PE file that holds CLI metadata (ECMA-335 II.24 and II.25), used in place.
 *
 * Opening checks the headers and that every table lies within the file, and touches nothing else.
 * Threads: any. */
#pragma once

#include "loader/metadata.h"
#include "vm/base/error.h"
#include "vm/base/stamp.h"

/* Fails with FILE_NOT_FOUND, FILE_LOAD (it cannot be read) or BAD_IMAGE. The message gives the cause, not the path. */
Image *image_open_file(const char *path, Error *err);

/* For a snapshot. The first maps a file on disk at an address that has so much room. The second does so again in
 * another process, and fails if the file has changed. */
Image *image_open_file_at(const char *path, void *address, size_t room_bytes, Error *err);
bool image_map_again(const Image *image);

/* Copies the bytes. */
Image *image_open_bytes(Bytes bytes, Error *err);

void image_close(Image *image);

const char *image_path(const Image *image); /* "" unless it came from a file */
Bytes image_file(const Image *image);       /* empty for a growing image */
Bytes image_metadata(const Image *image);   /* from the metadata root; empty for a growing image */
bool image_is_growing(const Image *image);
Stamp image_stamp(const Image *image); /* of the file on disk, when it was mapped */

/* Where a checksum of the file may be remembered; 0 until then. */
_Atomic uint64_t *image_checksum_slot(const Image *image);

/* From `rva` to the end of its section; no bytes if no section holds it. The memory is read-only. */
Bytes image_at_rva(const Image *image, uint32_t rva);

/* The initial value of a Field with an RVA, or NULL if fewer than `size_bytes` lie there. It is writable if its
 * section is. */
const uint8_t *image_field_data(const Image *image, Token field, uint32_t size_bytes);

/* A MethodDef, or 0. */
Token image_entry_point(const Image *image);

/* The ManifestResource row of that name, or 0; and the contents of one that this file holds, or NULL `data`. */
Token image_find_resource(const Image *image, const char *name);
Bytes image_resource(const Image *image, Token resource);

typedef struct {
    uint16_t machine;   /* of the COFF header */
    bool is_pe32_plus;  /* the optional header is the 64-bit one */
    uint32_t cli_flags; /* CLI_FLAG_* */
    bool is_ready_to_run;
    bool was_platform_neutral; /* the IL that the ReadyToRun code was compiled from */
    const char *runtime_version;
    uint32_t tables_version; /* major << 16 | minor */
} ImageKind;

enum {
    CLI_FLAG_IL_ONLY = 1,
    CLI_FLAG_32BIT_REQUIRED = 2,
    CLI_FLAG_NATIVE_ENTRY = 0x10,
    CLI_FLAG_32BIT_PREFERRED = 0x20000
};

ImageKind image_kind(const Image *image);

/* A version part that a request leaves open. */
enum { VERSION_ANY = 0xFFFF };

typedef struct AssemblyName {
    const char *name;
    const char *culture; /* "" is neutral; NULL, in a request, is unstated */
    uint16_t version[4];
    uint32_t flags;   /* ASSEMBLY_ATTR_* */
    Bytes public_key; /* the whole key if flags has ASSEMBLY_ATTR_PUBLIC_KEY, otherwise its token */
} AssemblyName;

/* `token` is ASSEMBLY_TOKEN or an AssemblyRef. The name is "" if there is no such row. */
AssemblyName image_assembly_name(const Image *image, Token token);

/* Whether it only describes an API, for compilers. */
bool image_is_reference_assembly(const Image *image);
