/* vm/interop/icall.c - finds the C function that stands for a method of the class library.
 *
 * The table is searched in order, with no index: a program binds a few dozen imports, each once. */
#include "vm/interop/icall.h"

#include <pthread.h>

#include "loader/signature.h"
#include "vm/types/module.h"

/* The linker defines these around the section. */
extern const ICall __start_clivm_icalls[], __stop_clivm_icalls[];

/* Copies of the ICALL_REPLACES_IL rows. Nothing in a method's metadata says that it has one, so every CoreLib method
 * that is compiled or called is looked up, and this keeps that search short. */
enum { MAX_REPLACEMENTS = 32 };
static ICall replacements[MAX_REPLACEMENTS];
static uint32_t replacement_count;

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

static void gather_replacements(void)
{
    for (const ICall *entry = __start_clivm_icalls; entry < __stop_clivm_icalls; entry++) {
        if (entry->flags & ICALL_REPLACES_IL) {
            ASSERT(replacement_count < MAX_REPLACEMENTS);
            replacements[replacement_count++] = *entry;
        }
    }
}

static bool is_replaced(const Method *method)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, gather_replacements);
    return search(replacements, replacements + replacement_count, method, type_name(method->owner),
                  method_name(method));
}

bool method_is_icall(Method *method)
{
    return is_of_corelib(method) &&
           (method->impl_attributes & IMPL_ATTR_INTERNAL_CALL || entry_point(method) || is_replaced(method));
}

const ICall *icall_find(Method *method, Error *err)
{
    const char *entry = entry_point(method);
    const char *first = entry ? entry : type_name(method->owner), *second = entry ? NULL : method_name(method);
    const ICall *icall = search(__start_clivm_icalls, __stop_clivm_icalls, method, first, second);
    if (!icall)
        error_set(err, ERR_PLATFORM, "clivm does not implement the runtime import %s%s%s.", first, second ? "::" : "",
                  second ? second : "");
    return icall;
}
