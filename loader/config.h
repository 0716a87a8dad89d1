/* loader/config.h - a program's or a framework's runtimeconfig.json. */
#pragma once

#include "vm/base/arena.h"
#include "vm/base/error.h"

typedef struct {
    uint32_t major, minor, patch;
    bool is_preview;
} FrameworkVersion;

/* From the strictest to the loosest. */
typedef enum { ROLL_UNSTATED, ROLL_DISABLE, ROLL_PATCH, ROLL_MINOR, ROLL_MAJOR, ROLL_LATEST_MAJOR } RollForward;

typedef struct {
    const char *name;
    FrameworkVersion version;
    RollForward roll_forward;
    bool shuns_patches; /* "applyPatches" is false: the earliest version that fits is wanted */
    const char *source; /* the file that asks for it */
} FrameworkRequest;

typedef struct {
    const char *name, *value;
} Property;

typedef VECTOR(const char *) PathList;

/* All zeros, with an arena, is empty. */
typedef struct {
    Arena *arena;
    VECTOR(FrameworkRequest) frameworks;
    VECTOR(Property) properties;
    PathList probing_folders;
    const char *target_framework;     /* such as net10.0; may be NULL */
    uint32_t least_major, only_major; /* narrow the choice of a version, unless they are 0 */
    bool ignores_own_library;         /* for making that copy */
} RuntimeConfig;

/* Adds what the file says; a property that is set already keeps its value. A missing file says nothing. */
bool config_read(RuntimeConfig *config, const char *path, Error *err);

const char *config_property(const RuntimeConfig *config, const char *name); /* NULL if unset */
bool config_is_true(const RuntimeConfig *config, const char *name);         /* in any case */

/* MAJOR.MINOR.PATCH, perhaps followed by -PREVIEW or +BUILD. */
bool framework_version_parse(const char *text, FrameworkVersion *version);
int32_t framework_version_compare(FrameworkVersion a, FrameworkVersion b);

/* One of the policies that `dotnet` knows, in any case; ROLL_UNSTATED for anything else. */
RollForward roll_forward_parse(const char *text);
#define ROLL_FORWARD_CHOICES "Disable, LatestPatch, Minor, LatestMinor, Major or LatestMajor"
