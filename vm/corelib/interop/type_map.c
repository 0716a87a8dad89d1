/* vm/corelib/interop/type_map.c - finds the attributes from which TypeMapping builds its dictionaries. */
#include "loader/signature.h"
#include "vm/base/arena.h"
#include "vm/binder/assembly.h"
#include "vm/corelib/qcall.h"
#include "vm/corelib/versions.h"
#include "vm/interop/marshaler.h"
#include "vm/types/construct.h"
#include "vm/types/field.h"
#include "vm/types/overload.h"

/* The class library's ProcessAttributesCallbackArg: the first two arguments of an attribute, as UTF-8. */
typedef struct {
    const uint8_t *first, *second;
    int32_t first_length, second_length;
} Entry;

/* A native entry point of managed code. It returns 0 to end the search, having put the reason in the context. */
typedef int32_t AddEntry(void *context, const Entry *entry);

typedef struct {
    Type *group;
    AddEntry *add_external, *add_proxy; /* NULL for the kind that is not wanted */
    void *context;
    Arena arena;
    VECTOR(Module *) modules; /* those found so far, each once */
} Search;

static void add_module(Search *search, Module *module)
{
    for (uint32_t i = 0; i < search->modules.count; i++) {
        if (search->modules.items[i] == module)
            return;
    }
    VECTOR_PUSH(&search->arena, search->modules, module);
}

static bool add_target_assembly(Search *search, const Entry *entry)
{
    Method *load = CORELIB_METHOD("System.Reflection", "RuntimeAssembly", "InternalLoad", 5);
    Type *name_type = CORELIB_TYPE("System.Reflection", "AssemblyName");
    Method *parse = method_find_exact(name_type, ".ctor", (Type *[]){known_type(KNOWN_STRING)}, 1);
    ASSERT(parse);
    Field *native = CORELIB_FIELD("System.Reflection", "RuntimeAssembly", "m_assembly");
    char *text = memcpy(arena_alloc(&search->arena, entry->first_length + 1), entry->first, entry->first_length);
    Object *name = object_new(name_type);
    ROOT(name);
    String *spelling = name ? string_from_utf8(text) : NULL;
    int32_t stack_mark = 0;
    uintptr_t assembly;
    /* With no load context or requester; it throws if the assembly is missing. */
    if (!spelling || !call_words(parse, NULL, (uintptr_t[]){(uintptr_t)name, (uintptr_t)spelling}) ||
        !call_words(load, &assembly, (uintptr_t[]){(uintptr_t)name, (uintptr_t)&stack_mark, 0, 0, true}))
        return false;
    add_module(search, OBJECT_FIELD(Module *, assembly, native));
    return true;
}

static bool report_entry(Search *search, Module *module, AddEntry *add, const Entry *entry)
{
    Field *current = CORELIB_FIELD(INTEROP_NAMESPACE, "TypeMapLazyDictionary+CallbackContext", "_currAssembly");
    Object *assembly = module_assembly_object(module);
    if (!assembly)
        return false;
    OBJECT_FIELD(Object *, search->context, current) = assembly;
    thread_enter_native();
    bool go_on = add(search->context, entry);
    thread_enter_managed();
    return go_on;
}

static const uint8_t *read_argument(Reader *blob, int32_t *length)
{
    *length = (int32_t)read_compressed(blob);
    return read_bytes(blob, (size_t)*length);
}

static bool search_attribute(Search *search, Module *module, Token attribute)
{
    Token token = metadata_attribute_type(module->image, attribute);
    TypeName name = metadata_type_name(module->image, token);
    bool is_target = string_equals(name.name, "TypeMapAssemblyTargetAttribute`1");
    AddEntry *add = string_equals(name.name, "TypeMapAttribute`1")              ? search->add_external
                    : string_equals(name.name, "TypeMapAssociationAttribute`1") ? search->add_proxy
                                                                                : NULL;
    if ((!is_target && !add) || !string_equals(name.name_space, INTEROP_NAMESPACE))
        return true;

    Error err;
    Type *type = type_from_token(module, token, NULL, &err);
    if (!type)
        return throw_error(&err);
    if (!type->args || type->args->items[0] != search->group)
        return true;

    Reader blob = reader_of(metadata_blob(module->image, attribute, CUSTOM_ATTRIBUTE_VALUE));
    Entry entry;
    read_u16(&blob);
    entry.first = read_argument(&blob, &entry.first_length);
    if (!is_target)
        entry.second = read_argument(&blob, &entry.second_length);
    if (blob.overrun)
        return throw_kind(ERR_BAD_IMAGE, "A %s of '%s' has a null or malformed argument.", name.name, module->name);
    return is_target ? add_target_assembly(search, &entry) : report_entry(search, module, add, &entry);
}

void import_list_type_maps(QCallModule assembly, QCallType group, void *add_external, void *add_proxy, void *context)
{
    Search search = {type_from_handle(group.handle), add_external, add_proxy, .context = context};
    add_module(&search, assembly.module);
    bool go_on = true;
    for (uint32_t m = 0; go_on && m < search.modules.count; m++) {
        Module *module = search.modules.items[m];
        TokenList attributes = metadata_list(module->image, ASSEMBLY_TOKEN, LIST_ATTRIBUTES);
        for (uint32_t i = 0; go_on && i < attributes.count; i++)
            go_on = search_attribute(&search, module, token_list_at(attributes, i));
    }
    arena_free(&search.arena);
}

/* The proxy map finds a type by this hash, which the class library also computes from the type's name. */

#define HASH_METHOD(name, param_count) CORELIB_METHOD("Internal", "VersionResilientHashCode", name, param_count)

/* Yields 0 once an exception is pending. */
static uint32_t combine(Method *method, uintptr_t first, uintptr_t second)
{
    uintptr_t hash = 0;
    if (!exception_is_pending())
        call_words(method, &hash, (uintptr_t[]){first, second});
    return (uint32_t)hash;
}

static uint32_t stir(uint32_t hash, uint32_t bits)
{
    return hash + (hash << bits | hash >> (32 - bits));
}

/* The even bytes and the odd ones have a hash each. The library's own method takes other parameters in each version. */
static uint32_t hash_of_name(const char *name)
{
    uint32_t halves[] = {0x6DA3B944, 0};
    for (size_t i = 0; name[i]; i++)
        halves[i % 2] = stir(halves[i % 2], 5) ^ (uint32_t)(int8_t)name[i];
    return *name ? stir(halves[0], 8) ^ stir(halves[1], 8) : 0;
}

static uint32_t hash_of_type(const Type *type)
{
    if (type_is_array(type))
        return combine(HASH_METHOD("ArrayTypeHashCode", 2), hash_of_type(type->element), MAX(type->rank, 1));
    if (type->element_type == ELEMENT_TYPE_PTR)
        return combine(HASH_METHOD("PointerTypeHashCode", 1), hash_of_type(type->element), 0);
    if (type->element_type == ELEMENT_TYPE_BYREF)
        return combine(HASH_METHOD("ByrefTypeHashCode", 1), hash_of_type(type->element), 0);
    if (type->definition != type) {
        uint32_t hash = hash_of_type(type->definition);
        for (uint32_t i = 0; i < type->args->count; i++)
            hash = stir(hash, 13) ^ hash_of_type(type->args->items[i]);
        return stir(hash, 15);
    }
    const Type *enclosing = type_enclosing(type);
    uint32_t hash = hash_of_name(type_name(type));
    return enclosing ? combine(HASH_METHOD("NestedTypeHashCode", 2), hash_of_type(enclosing), hash)
                     : hash ^ hash_of_name(type_namespace(type));
}

static uint32_t type_hash_code(QCallType type)
{
    return hash_of_type(type_from_handle(type.handle));
}

/* clang-format off */
ICALLS(type_map,
    {"VersionResilientHashCode_TypeHashCode", type_hash_code, "int (QCallTypeHandle)", 0});
/* clang-format on */
