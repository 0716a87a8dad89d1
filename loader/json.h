/* loader/json.h - reads a configuration file as `dotnet` does: JSON that may have a byte-order mark and comments. */
#pragma once

#include "vm/base/error.h"

#include <jansson.h>

/* Sets `*root` to the file's object, or to NULL if there is no such file. The error names the file and the place. */
bool json_read_file(const char *path, json_t **root, Error *err);

/* The member if it is a string; otherwise NULL. `object` may be anything, or NULL. */
static inline const char *json_member_string(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}
