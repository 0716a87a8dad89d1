/* Loads whole assemblies of the class library, which hold nearly every construct, and checks them as if nobody had. */
#include "test/unit/vm/types/fixture.h"
#include "vm/types/internal.h"

#include <pthread.h>

static Type *definition_at(Module *module, uint32_t row)
{
    Type *type = type_from_token(module, token_make(TABLE_TYPE_DEF, row), NULL, &err);
    MUST(type && type_prepare(type, &err));
    return type;
}

static void check_members(Type *type)
{
    Field *fields;
    uint32_t count;
    MUST(type_fields(type, &fields, &count, &err));
    for (uint32_t i = 0; i < count; i++) {
        MUST(field_load(&fields[i], &err));
        uint32_t limit = type_is_value_type(type) ? type->value_size : type->shape.base_size - POINTER_SIZE;
        MUST((fields[i].attributes & FIELD_ATTR_STATIC) || fields[i].offset + fields[i].type->value_size <= limit);
    }
    TokenList methods = type_rows(type, LIST_METHODS);
    for (uint32_t i = 0; i < methods.count; i++)
        MUST(method_signature(method_get(type, token_list_at(methods, i), NULL), &err));
}

static void check_dispatch(Type *type)
{
    const TypeList *interfaces;
    uint32_t slots;
    MUST(type_slot_count(type, &slots, &err) && type_interfaces(type, &interfaces, &err));
    for (uint32_t slot = 0; slot < slots; slot++)
        MUST(!(type_fill_slot(type, slot)->attributes & METHOD_ATTR_ABSTRACT));
    for (uint32_t i = 0; i < type_list_count(interfaces); i++) {
        Type *interface = interfaces->items[i];
        MUST(type_can_cast(type, interface, &err) == CAST_YES);
        TokenList methods = type_rows(interface, LIST_METHODS);
        for (uint32_t j = 0; j < methods.count; j++) {
            Method *declaration = method_get(interface, token_list_at(methods, j), NULL);
            if ((declaration->attributes & (METHOD_ATTR_VIRTUAL | METHOD_ATTR_FINAL)) != METHOD_ATTR_VIRTUAL)
                continue;
            Method *target = method_dispatch_and_cache(type, declaration, &err);
            MUST(target && target == method_dispatch_and_cache(type, declaration, &err));
            MUST(declaration->args || method_signature(target, &err) == method_signature(declaration, &err));
        }
    }
}

static void check_module(Module *module)
{
    for (uint32_t row = 1; row <= metadata_row_count(module->image, TABLE_TYPE_DEF); row++) {
        Type *type = definition_at(module, row);
        check_members(type);
        if (!type_is_abstract(type))
            check_dispatch(type);
    }
}

START_TEST(corelib_is_sound)
{
    corelib->types->vouched = false;
    check_module(corelib);
}

START_TEST(references_between_assemblies_resolve)
{
    static const char *const names[] = {"System.Linq", "System.Text.Json", "System.Linq.Expressions",
                                        "System.Runtime.Numerics", "Microsoft.VisualBasic.Core"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Module *module = open_module(names[i], &err);
        MUST(module);
        module->types->vouched = false;
        check_module(module);

        Type *objects[20];
        for (size_t j = 0; j < COUNT_OF(objects); j++)
            objects[j] = SYSTEM("Object");
        GenericContext context = {type_list(objects, COUNT_OF(objects)), type_list(objects, COUNT_OF(objects))};
        for (uint32_t row = 1; row <= metadata_row_count(module->image, TABLE_MEMBER_REF); row++) {
            Token token = token_make(TABLE_MEMBER_REF, row);
            Member member;
            if (metadata_blob(module->image, token, MEMBER_REF_SIGNATURE).data[0] != CALLCONV_FIELD)
                MUST(member_find_method(module, token, &context, &member, &err) ||
                     method_from_token(module, token, &context, &err));
        }
    }
}

static void *load_and_sum(void *sum)
{
    check_module(corelib);
    for (uint32_t row = 1; row <= metadata_row_count(corelib->image, TABLE_TYPE_DEF); row++) {
        Type *type = definition_at(corelib, row);
        *(uintptr_t *)sum += (uintptr_t)type + (uintptr_t)type->vtable + (uintptr_t)type_static_constructor(type);
    }
    return NULL;
}

START_TEST(racing_threads_agree)
{
    pthread_t threads[3];
    uintptr_t sums[COUNT_OF(threads)] = {0};
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, load_and_sum, &sums[i]), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        pthread_join(threads[i], NULL);
        ck_assert_uint_eq(sums[i], sums[0]);
    }
}

int main(void)
{
    const TTest *tests[] = {corelib_is_sound, references_between_assemblies_resolve, racing_threads_agree};
    return run_tests("types/library", tests, COUNT_OF(tests));
}
