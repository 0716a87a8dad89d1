/* Loads copies of an assembly whose metadata tables are damaged. An error is right; a crash or a hang is a bug.
 * The seeds are fixed, and DAMAGE_ROUNDS asks for more of them. */
#include "test/unit/vm/types/fixture.h"
#include "vm/types/internal.h"
#include "vm/types/names.h"

enum { DEFAULT_ROUNDS = 60, BYTES_DAMAGED = 40 };

static uint32_t loaded, refused;

static bool note(bool succeeded)
{
    MUST(succeeded || err.kind > ERR_NEEDS_MANAGED);
    loaded += succeeded;
    refused += !succeeded;
    return succeeded;
}

static void use_methods(Type *owner, Type *receiver)
{
    TokenList rows = type_rows(owner, LIST_METHODS);
    for (uint32_t i = 0; i < rows.count; i++) {
        Method *method = method_get(owner, token_list_at(rows, i), NULL);
        note(method_signature(method, &err));
        note(method_dispatch(receiver, method, &err));
    }
}

static void use_type(Type *type)
{
    Text name = {0};
    type_format_name(&name, type, NAME_NAMESPACE | NAME_FULL_INSTANTIATION);
    text_free(&name);
    const TypeList *interfaces;
    uint32_t count;
    if (!note(type_prepare(type, &err) && type_interfaces(type, &interfaces, &err) &&
              type_slot_count(type, &count, &err)))
        return;
    for (uint32_t slot = 0; slot < count; slot++)
        MUST(type_fill_slot(type, slot));
    use_methods(type, type);
    for (uint32_t i = 0; i < type_list_count(interfaces); i++) {
        note(type_can_cast(type, interfaces->items[i], &err) != CAST_FAILED);
        use_methods(interfaces->items[i], type);
    }
    Field *fields = fields_of(type, &count);
    for (uint32_t i = 0; i < count; i++) {
        if (note(field_load(&fields[i], &err)) && (fields[i].attributes & FIELD_ATTR_STATIC))
            note(field_static_address(&fields[i], &err));
    }
}

static void use_module(Module *module)
{
    Type *args[] = {SYSTEM("Int32"), SYSTEM("String"), SYSTEM("Guid")};
    GenericContext context = {type_list(args, COUNT_OF(args)), type_list(args, COUNT_OF(args))};
    static const TableId tables[] = {TABLE_TYPE_DEF, TABLE_TYPE_SPEC, TABLE_MEMBER_REF, TABLE_METHOD_SPEC};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (Token token = token_make(tables[i], 1); metadata_has(module->image, token); token++) {
            if (tables[i] == TABLE_MEMBER_REF || tables[i] == TABLE_METHOD_SPEC) {
                note(method_from_token(module, token, &context, &err) ||
                     field_from_token(module, token, &context, &err));
                continue;
            }
            Type *type = type_from_token(module, token, &context, &err);
            if (note(type))
                use_type(type);
        }
    }
}

START_TEST(damaged_metadata_gives_errors)
{
    const Module *original = open_module("System.Collections", &err);
    Bytes file = image_file(original->image), metadata = image_metadata(original->image);
    const char *asked = getenv("DAMAGE_ROUNDS");
    uint32_t rounds = asked ? strtoul(asked, NULL, 10) : DEFAULT_ROUNDS, random = 1;
    uint8_t *copy = checked_malloc(file.size);
    for (uint32_t round = 0; round < rounds; round++) {
        memcpy(copy, file.data, file.size);
        /* The tables of types come first, so the damage is thickest there. */
        for (uint32_t i = 0; i < BYTES_DAMAGED; i++) {
            random = random * 1664525 + 1013904223;
            uint32_t offset = 256 + (random >> 8) % ((metadata.size - 256) >> round % 4 * 2);
            copy[metadata.data - file.data + offset] ^= 1 << (random >> 29);
        }
        Module *module = PERMANENT_NEW(Module);
        *module = (Module){.image = image_open_bytes((Bytes){copy, file.size}, &err), .name = "damaged"};
        if (!note(module->image))
            continue;
        module_init_types(module);
        module->types->vouched = round / 4 % 2; /* even a damaged image may claim to be sound */
        use_module(module);
    }
    free(copy);
    ck_assert(loaded > rounds && refused > rounds);
}

int main(void)
{
    const TTest *tests[] = {damaged_metadata_gives_errors};
    return run_tests("types/damaged", tests, COUNT_OF(tests));
}
