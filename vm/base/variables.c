#include "vm/base/variables.h"

#include <stdlib.h>

static const char *read_with_prefix(const char *prefix, const char *name)
{
    char whole[80];
    ASSERT(strlen(prefix) + strlen(name) < sizeof whole);
    stpcpy(stpcpy(whole, prefix), name);
    const char *text = getenv(whole);
    return text && *text ? text : NULL;
}

const char *runtime_variable(const char *name)
{
    const char *text = read_with_prefix("DOTNET_", name);
    return text ? text : read_with_prefix("COMPlus_", name);
}

uint64_t runtime_variable_number(const char *name, uint64_t otherwise)
{
    const char *text = runtime_variable(name);
    char *end = NULL;
    uint64_t number = text ? strtoull(text, &end, 16) : 0;
    return end == text ? otherwise : number;
}
