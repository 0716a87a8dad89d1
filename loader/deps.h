/* loader/deps.h - a deps.json: the files of a program or plug-in and of its packages, chosen for this platform. */
#pragma once

#include "loader/config.h"

typedef struct {
    bool exists;
    PathList assemblies;
    PathList native_folders, resource_folders; /* each ends with a slash, and stands once */
} Dependencies;

typedef struct {
    Arena *arena;
    const char *folder;              /* where the files are; ends with a slash */
    const PathList *probing_folders; /* package stores, for the files that are not there */
    const char *const *runtime_ids;  /* from the best to the worst; ends with NULL */
} DepsSearch;

/* Adds to `deps`, which starts as all zeros. A missing file is no error. */
bool deps_read(const char *path, const DepsSearch *search, Dependencies *deps, Error *err);
