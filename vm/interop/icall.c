/* vm/interop/icall.c - finds the C function that stands for a method of the class library.
 *
 * The tables are searched in order, with no index: a program binds a few dozen imports, each once. */
#include "vm/interop/icall.h"

#include "loader/signature.h"
#include "vm/types/module.h"

/* The linker defines these around each section. A unit test may link no replacement. */
extern const ICall __start_clivm_icalls[], __stop_clivm_icalls[];
__attribute__((weak)) extern const ICall __start_clivm_replacements[], __stop_clivm_replacements[];

static bool is_of_corelib(const Method *method)
{
    return method->kind == METHOD_DEFINED && method->owner->module == corelib;
}

/* NULL unless the method is a P/Invoke into a library that the VM stands in for. */
static const char *entry_point(const Method *method)
{
    if (!(method->attributes & METHOD_ATTR_PINVOKE_IMPL))
        return NULL;
    const Image *image = corelib->image;
    Token map = metadata_find(image, method->token, LIST_IMPL_MAP);
    const char *library = metadata_string(image, metadata_token(image, map, IMPL_MAP_SCOPE), MODULE_REF_NAME);
    bool ours = string_equals(library, "QCall") || string_equals(library, "libhostpolicy");
    return ours ? metadata_string(image, map, IMPL_MAP_NAME) : NULL;
}

static uint32_t count_params(const Method *method)
{
    Reader blob = reader_of(metadata_blob(corelib->image, method->token, METHOD_DEF_SIGNATURE));
    return signature_read_head(&blob).param_count;
}

/* An entry named `first`, or "first::second" where there is a `second`. */
static const ICall *search(const ICall *entry, const ICall *end, const Method *method, const char *first,
                           const char *second)
{
    size_t length = strlen(first);
    for (; entry < end; entry++) {
        if (entry->name[0] != first[0] || strncmp(entry->name, first, length) != 0)
            continue;
        const char *rest = entry->name + length;
        bool named = second ? rest[0] == ':' && string_equals(rest + 2, second) : !rest[0];
        if (named && entry->param_count == count_params(method))
            return entry;
    }
    return NULL;
}

static const ICall *find_replacement(const Method *method)
{
    return search(__start_clivm_replacements, __stop_clivm_replacements, method, type_name(method->owner),
                  method_name(method));
}

bool method_is_icall(Method *method)
{
    return is_of_corelib(method) &&
           (method->impl_attributes & IMPL_ATTR_INTERNAL_CALL || entry_point(method) || find_replacement(method));
}

const ICall *icall_find(Method *method, Error *err)
{
    const char *entry = entry_point(method);
    const char *first = entry ? entry : type_name(method->owner), *second = entry ? NULL : method_name(method);
    const ICall *icall = entry ? NULL : find_replacement(method);
    if (!icall)
        icall = search(__start_clivm_icalls, __stop_clivm_icalls, method, first, second);
    if (!icall)
        error_set(err, ERR_PLATFORM, "clivm does not implement the runtime import %s%s%s.", first, second ? "::" : "",
                  second ? second : "");
    return icall;
}
