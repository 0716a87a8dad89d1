/* What the class library and the compiler read of particular types. The expected values are CoreCLR's. */
#include "test/unit/vm/types/fixture.h"
#include "vm/types/constraints.h"
#include "vm/types/internal.h"
#include "vm/types/names.h"

START_TEST(flags_are_those_of_a_method_table)
{
    Type *int32 = SYSTEM("Int32"), *string = SYSTEM("String"), *matrix = type_array_of(int32, 2, &err);
    MUST(type_prepare(matrix, &err));
    ck_assert_uint_eq(string->shape.flags, 0x80000002);
    ck_assert_uint_eq(vector(int32)->shape.flags, 0x800A0004);
    ck_assert_uint_eq(vector(string)->shape.flags, 0x810A0000 | POINTER_SIZE);
    ck_assert_uint_eq(matrix->shape.flags, 0x80080004);
    ck_assert_uint_eq(int32->shape.flags, 0x70000);
    ck_assert_uint_eq(SYSTEM("DayOfWeek")->shape.flags, 0x60000);
    ck_assert_uint_eq(SYSTEM("Enum")->shape.flags, 0);
    ck_assert_uint_eq(generic("System", "Nullable`1", int32, NULL)->shape.flags, 0x50010);
    ck_assert_uint_eq(generic("System", "Span`1", int32, NULL)->shape.flags, 0x41010);
    ck_assert_uint_eq(corelib_type(COLLECTIONS, "List`1")->shape.flags, 0x21000030);
    ck_assert_uint_eq(SYSTEM("WeakReference")->shape.flags & SHAPE_HAS_FINALIZER, SHAPE_HAS_FINALIZER);
    ck_assert_uint_eq(matrix->shape.base_size, vector(int32)->shape.base_size + 16);
    ck_assert_uint_eq(corelib_field(string, "_firstChar")->offset, sizeof(Sequence));
}

START_TEST(values_have_their_sizes_and_maps)
{
    Type *int64 = SYSTEM("Int64"), *span = generic("System", "Span`1", int64, NULL);
    Type *nullable = generic("System", "Nullable`1", int64, NULL);
    ck_assert_uint_eq(nullable->value_size, 16);
    ck_assert_uint_eq(nullable->padding, 0xFE);
    ck_assert_ptr_eq(**(Type ***)nullable->element_handle, int64);
    ck_assert_uint_eq(SYSTEM("Decimal")->value_size, 16);
    ck_assert_uint_eq(SYSTEM("DayOfWeek")->storage, STORAGE_I32);
    ck_assert(span->value_map->count == 1 && span->value_map->runs[0].byref && !span->shape.map);

    Type *pair = generic(COLLECTIONS, "KeyValuePair`2", SYSTEM("Byte"), SYSTEM("String"));
    ck_assert_uint_eq(corelib_field(pair, "value")->offset, 0);
    ck_assert_uint_eq(pair->shape.map->runs[0].offset, sizeof(Object));
    ck_assert_uint_eq(vector(pair)->shape.map->runs[0].offset, 0);
}

static bool casts(Type *from, Type *to)
{
    CastResult result = type_can_cast(from, to, &err);
    MUST(result != CAST_FAILED && type_cached_cast(from, to) == (result == CAST_YES));
    return result == CAST_YES;
}

START_TEST(casts_follow_variance_and_arrays)
{
    Type *object = SYSTEM("Object"), *string = SYSTEM("String"), *int32 = SYSTEM("Int32");
    Type *objects = generic(COLLECTIONS, "IEnumerable`1", object, NULL);
    ck_assert(casts(generic(COLLECTIONS, "List`1", string, NULL), objects));
    ck_assert(!casts(generic(COLLECTIONS, "List`1", int32, NULL), objects));
    ck_assert(casts(generic("System", "Action`1", object, NULL), generic("System", "Action`1", string, NULL)));
    ck_assert(!casts(generic("System", "Action`1", string, NULL), generic("System", "Action`1", object, NULL)));
    ck_assert(casts(vector(string), generic(COLLECTIONS, "IList`1", object, NULL)));
    ck_assert(casts(vector(SYSTEM("DayOfWeek")), vector(SYSTEM("UInt32"))));
    ck_assert(!casts(vector(SYSTEM("Boolean")), vector(SYSTEM("Byte"))));
    ck_assert(!casts(vector(int32), vector(object)));
    ck_assert(casts(int32, generic("System.Numerics", "INumber`1", int32, NULL)));
}

/* Seeded. Assignability is transitive, and the cache keeps its answers as it grows. */
START_TEST(casts_are_transitive)
{
    Type *types[80] = {SYSTEM("Object"), SYSTEM("String"), SYSTEM("IComparable"), SYSTEM("Array"), SYSTEM("Delegate")};
    uint32_t seed = 1, triples = 0;
    for (uint32_t i = 5; i < COUNT_OF(types); i++) {
        seed = seed * 1664525 + 1013904223;
        Type *argument = types[(seed >> 8) % MIN(i, 16)];
        switch (seed >> 30) {
        case 0: types[i] = vector(argument); break;
        case 1: types[i] = generic(COLLECTIONS, "IEnumerable`1", argument, NULL); break;
        case 2: types[i] = generic(COLLECTIONS, "List`1", argument, NULL); break;
        default: types[i] = generic("System", "Action`1", argument, NULL);
        }
    }
    for (uint32_t a = 0; a < COUNT_OF(types); a++) {
        for (uint32_t b = 0; b < COUNT_OF(types); b++) {
            for (uint32_t c = 0; c < COUNT_OF(types) && casts(types[a], types[b]); c++) {
                triples += casts(types[b], types[c]);
                MUST(!casts(types[b], types[c]) || casts(types[a], types[c]));
            }
        }
    }
    ck_assert_uint_gt(triples, COUNT_OF(types));
}

static void check_target(Type *type, Type *interface, const char *name, uint32_t param_count, const char *expected)
{
    Text text = {0};
    Method *target = method_dispatch(type, corelib_method(interface, name, param_count), &err);
    MUST(target);
    method_format_name(&text, target);
    ck_assert_str_eq(text_string(&text), expected);
    text_free(&text);
}

START_TEST(calls_reach_their_targets)
{
    Type *int32 = SYSTEM("Int32"), *string = SYSTEM("String"), *object = SYSTEM("Object");
    check_target(int32, object, "ToString", 0, "System.Int32::ToString");
    check_target(vector(int32), object, "ToString", 0, "System.Object::ToString");
    check_target(vector(int32), generic(COLLECTIONS, "ICollection`1", int32, NULL), "get_Count", 0,
                 "System.SZArrayHelper::get_Count[System.Int32]");
    check_target(generic(COLLECTIONS, "List`1", string, NULL), generic(COLLECTIONS, "IReadOnlyList`1", object, NULL),
                 "get_Item", 1, "System.Collections.Generic.List`1[System.String]::get_Item");
    ck_assert_uint_eq(method_dispatch(int32, corelib_method(object, "GetHashCode", 0), &err)->kind, METHOD_UNBOXING);
    ck_assert_ptr_null(method_dispatch(object, corelib_method(SYSTEM("IDisposable"), "Dispose", 0), &err));
    ck_assert_uint_eq(err.kind, ERR_ENTRY_POINT_NOT_FOUND);
}

START_TEST(names_are_reflections)
{
    Text text = {0};
    Type *list = generic(COLLECTIONS, "List`1", type_array_of(SYSTEM("Int32"), 1, &err), NULL);
    type_format_name(&text, type_byref_to(list), NAME_NAMESPACE | NAME_FULL_INSTANTIATION);
    text_add(&text, " ");
    type_format_name(&text, corelib_type(COLLECTIONS, "List`1+Enumerator"), NAME_NAMESPACE);
    ck_assert_str_eq(text_string(&text), "System.Collections.Generic.List`1[[System.Int32[*], System.Private.CoreLib, "
                                         "Version=10.0.0.0, Culture=neutral, PublicKeyToken=7cec85d7bea7798e]]& "
                                         "System.Collections.Generic.List`1+Enumerator[T]");
    text_free(&text);
}

START_TEST(impossible_types_are_refused)
{
    ck_assert_ptr_null(type_vector_of(generic("System", "Span`1", SYSTEM("Byte"), NULL), &err));
    ck_assert_ptr_null(type_array_of(SYSTEM("Byte"), 33, &err));
    ck_assert(!type_check_constraints(generic("System", "Nullable`1", SYSTEM("String"), NULL), &err));
    ck_assert_str_eq(err.message, "GenericArguments[0], 'System.String', on 'System.Nullable`1[T]' violates the "
                                  "constraint of type parameter 'T'.");
}

/* Seeded. Whatever the bytes, the result is a type that loads or an error. */
START_TEST(damaged_signatures_are_errors)
{
    Type *int32 = SYSTEM("Int32");
    GenericContext context = {type_list(&int32, 1), type_list(&int32, 1)};
    uint32_t seed = 7, loaded = 0, refused = 0;
    for (uint32_t row = 1; row <= metadata_row_count(corelib->image, TABLE_TYPE_SPEC); row++) {
        Bytes blob = metadata_blob(corelib->image, token_make(TABLE_TYPE_SPEC, row), TYPE_SPEC_SIGNATURE);
        uint8_t copy[32];
        uint32_t size = MIN(blob.size, sizeof(copy));
        memcpy(copy, blob.data, size);
        seed = seed * 1664525 + 1013904223;
        copy[(seed >> 8) % size] = seed >> 26;
        Reader reader = reader_of((Bytes){copy, size});
        SignatureCursor original = {corelib, reader_of(blob), context.type_args};
        MUST(signatures_match((SignatureCursor){corelib, reader, NULL}, original, &err) != MATCH_FAILED);
        Type *type = type_from_signature(corelib, &reader, &context, &err);
        bool loads = type && type_prepare(type, &err);
        MUST(loads || err.kind == ERR_BAD_IMAGE || err.kind == ERR_TYPE_LOAD);
        loaded += loads;
        refused += !loads;
    }
    ck_assert(loaded > 100 && refused > 100);
}

int main(void)
{
    const TTest *tests[] = {flags_are_those_of_a_method_table, values_have_their_sizes_and_maps,
                            casts_follow_variance_and_arrays,  casts_are_transitive,
                            calls_reach_their_targets,         names_are_reflections,
                            impossible_types_are_refused,      damaged_signatures_are_errors};
    return run_tests("types/types", tests, COUNT_OF(tests));
}
