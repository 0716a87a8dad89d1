/* vm/interop/icall.c - finds the C function that stands for a method of the class library.
 *
 * The table is searched in order, with no index: a program binds a few dozen imports, each once. */
#include "vm/interop/icall.h"

#include <pthread.h>

#include "vm/types/contract.h"
#include "vm/types/module.h"
#include "vm/types/signature_text.h"

/* The linker defines these around each section that has rows. */
#define SECTION_BOUNDS(name) \
    extern const ICall __start_##name[] __attribute__((weak)), __stop_##name[] __attribute__((weak))
SECTION_BOUNDS(clivm_icalls);
SECTION_BOUNDS(clivm_icalls_10);
SECTION_BOUNDS(clivm_icalls_11);

ICallTable icall_table(uint32_t index)
{
    if (index == 0)
        return (ICallTable){__start_clivm_icalls, __stop_clivm_icalls};
    if (contract->major == 10)
        return (ICallTable){__start_clivm_icalls_10, __stop_clivm_icalls_10};
    return (ICallTable){__start_clivm_icalls_11, __stop_clivm_icalls_11};
}

/* Copies of the ICALL_REPLACES_IL rows. Nothing in a method's metadata says that it has one, so every CoreLib method
 * that is compiled or called is looked up, and this keeps that search short. */
enum { MAX_REPLACEMENTS = 32 };
static ICall replacements[MAX_REPLACEMENTS];
static uint32_t replacement_count;

static bool is_of_corelib(const Method *method)
{
    return method->kind == METHOD_DEFINED && method->owner->module == corelib;
}

const char *icall_entry_point(const Method *method)
{
    if (!(method->attributes & METHOD_ATTR_PINVOKE_IMPL))
        return NULL;
    const Image *image = corelib->image;
    Token map = metadata_find(image, method->token, LIST_IMPL_MAP);
    const char *library = metadata_string(image, metadata_token(image, map, IMPL_MAP_SCOPE), MODULE_REF_NAME);
    bool ours = string_equals(library, "QCall") || string_equals(library, "libhostpolicy");
    return ours ? metadata_string(image, map, IMPL_MAP_NAME) : NULL;
}

static bool has_signature(const Method *method, const char *signature)
{
    Text text = {0};
    signature_format(&text, corelib->image, method->token);
    bool has = string_equals(text_string(&text), signature);
    text_free(&text);
    return has;
}

/* An entry named `first`, or "first::second" where there is a `second`. */
static const ICall *search(ICallTable table, const Method *method, const char *first, const char *second)
{
    size_t length = strlen(first);
    for (const ICall *entry = table.start; entry < table.end; entry++) {
        if (entry->name[0] != first[0] || strncmp(entry->name, first, length) != 0)
            continue;
        const char *rest = entry->name + length;
        bool named = second ? rest[0] == ':' && string_equals(rest + 2, second) : !rest[0];
        if (named && has_signature(method, entry->signature))
            return entry;
    }
    return NULL;
}

static void gather_replacements(void)
{
    for (uint32_t i = 0; i < ICALL_TABLE_COUNT; i++) {
        ICallTable table = icall_table(i);
        for (const ICall *entry = table.start; entry < table.end; entry++) {
            if (entry->flags & ICALL_REPLACES_IL) {
                ASSERT(replacement_count < MAX_REPLACEMENTS);
                replacements[replacement_count++] = *entry;
            }
        }
    }
}

static bool is_replaced(const Method *method)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, gather_replacements);
    return search((ICallTable){replacements, replacements + replacement_count}, method, type_name(method->owner),
                  method_name(method));
}

bool method_is_icall(Method *method)
{
    return is_of_corelib(method) &&
           (method->impl_attributes & IMPL_ATTR_INTERNAL_CALL || icall_entry_point(method) || is_replaced(method));
}

const ICall *icall_find(Method *method, Error *err)
{
    const char *entry = icall_entry_point(method);
    const char *first = entry ? entry : type_name(method->owner), *second = entry ? NULL : method_name(method);
    for (uint32_t i = 0; i < ICALL_TABLE_COUNT; i++) {
        const ICall *icall = search(icall_table(i), method, first, second);
        if (icall)
            return icall;
    }
    Text signature = {0};
    signature_format(&signature, corelib->image, method->token);
    error_set(err, ERR_PLATFORM, "clivm does not implement the runtime import %s%s%s with the signature %s.", first,
              second ? "::" : "", second ? second : "", text_string(&signature));
    text_free(&signature);
    return NULL;
}
