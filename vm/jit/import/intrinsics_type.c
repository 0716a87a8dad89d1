/* vm/jit/import/intrinsics_type.c - questions about types and tokens, which generic code uses as compile-time switches.
 */
#include "vm/jit/import/build.h"
#include "vm/jit/import/calls.h"
#include "vm/jit/import/intrinsics.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/values.h"
#include "vm/types/field.h"
#include "vm/types/known.h"

/* The type that a System.Type certainly is, or NULL. */
static Type *certain_type(Value value)
{
    if (value.kind == VALUE_TYPE)
        return value.type;
    bool is_constant = value.kind == VALUE_SCALAR && value.ins->op == IR_CONST && value.ins->value &&
                       value.ins->known_class == known_type(KNOWN_RUNTIME_TYPE);
    return is_constant ? type_of_object((const Object *)(uintptr_t)value.ins->value) : NULL;
}

static bool expand_to_type(Expansion *x, Type *type)
{
    x->result = (Value){.kind = VALUE_TYPE, .type = type};
    return true;
}

static bool type_from_handle_token(Expansion *x)
{
    return x->args[0].kind == VALUE_TYPE_TOKEN && expand_to_type(x, x->args[0].type);
}

static bool type_of(Expansion *x)
{
    Value object = x->args[0];
    if (object.kind == VALUE_BOX && import_exact_class(object))
        return expand_to_type(x, object.type);
    if (object.kind != VALUE_SCALAR || object.ins->type != IR_REF || x->im->method == x->method)
        return false;
    build_null_check(x->im, object.ins);
    if (import_exact_class(object))
        return expand_to_type(x, object.type);
    x->result = (Value){.kind = VALUE_TYPE_OF, .ins = object.ins};
    return true;
}

static Ins *type_address(Importer *im, Value value)
{
    Type *type = certain_type(value);
    return type ? build_symbol(im, CELL_TYPE, type, type) : memory_object_type(im, value.ins);
}

static bool compare_types(Expansion *x)
{
    Value a = x->args[0], b = x->args[1];
    Type *first = certain_type(a), *second = certain_type(b);
    if (first && second)
        return expand_to_int(x, (first == second) == (x->variant == COND_EQ));
    if ((first || a.kind == VALUE_TYPE_OF) && (second || b.kind == VALUE_TYPE_OF))
        return expand_to(x, build_compare(x->im, x->variant, type_address(x->im, a), type_address(x->im, b)));
    /* A RuntimeType equals only itself. */
    if (!first && !second)
        return false;
    calls_coerce(x->im, x->signature, x->args);
    return expand_to(x, build_compare(x->im, x->variant, x->args[0].ins, x->args[1].ins));
}

enum { IS_VALUE_TYPE, IS_ENUM, IS_PRIMITIVE, IS_BYREF_LIKE, IS_GENERIC };

static bool ask_type(Expansion *x)
{
    const Type *type = certain_type(x->args[0]);
    if (!type || type_is_open(type))
        return false;
    switch (x->variant) {
    case IS_VALUE_TYPE: return expand_to_int(x, type_is_value_type(type));
    case IS_ENUM: return expand_to_int(x, type_is_enum(type));
    case IS_PRIMITIVE: return expand_to_int(x, type_is_primitive(type) && type->element_type != ELEMENT_TYPE_VOID);
    case IS_BYREF_LIKE: return expand_to_int(x, type_is_byref_like(type));
    default: return !type->element && expand_to_int(x, type->args != NULL);
    }
}

static bool enum_underlying_type(Expansion *x)
{
    Type *type = certain_type(x->args[0]);
    return type && type_is_enum(type) && type_lay_out(type, x->im->err) && expand_to_type(x, type_underlying(type));
}

static bool is_assignable(Expansion *x)
{
    Type *from = certain_type(x->args[x->variant]), *to = certain_type(x->args[!x->variant]);
    if (!from || !to || type_is_open(from) || type_is_open(to) || type_is_nullable(to) || from->element || to->element)
        return false;
    CastResult result = type_can_cast(from, to, x->im->err);
    return result != CAST_FAILED && expand_to_int(x, result == CAST_YES);
}

static bool type_token_of(Expansion *x)
{
    Type *type = certain_type(x->args[0]);
    x->result = (Value){.kind = VALUE_TYPE_TOKEN, .type = type};
    return type;
}

static bool native_handle(Expansion *x)
{
    Type *type = x->args[0].type;
    return x->args[0].kind == VALUE_TYPE_TOKEN && type_handle(type) == (uintptr_t)type &&
           expand_to(x, build_type(x->im, type));
}

static bool method_table(Expansion *x)
{
    return expand_to(x, memory_object_type(x->im, x->args[0].ins));
}

/* CastCache.TryGet. CoreLib consults this cache before it asks the VM about a cast. Nothing fills it here, so the call
 * reads the type system's cache instead. */
static bool cached_cast(Expansion *x)
{
    enum { MAYBE_CAST = 2 };
    Importer *im = x->im;
    if (x->signature->param_count != 3)
        return false;
    Ins *untag = build_word(im, (intptr_t)type_from_handle(UINTPTR_MAX));
    Ins *from = build_binary(im, IR_AND, IR_WORD, x->args[1].ins, untag, 0);
    Ins *answer = build_helper(im, HELPER_CACHED_CAST, IR_I32,
                               ARGS(from, build_binary(im, IR_AND, IR_WORD, x->args[2].ins, untag, 0)));
    return expand_to(x, build_select(im, COND_LT, answer, build_int(im, 0), build_int(im, MAYBE_CAST), answer));
}

static bool contains_references(Expansion *x)
{
    const Type *type = intrinsic_type_argument(x, 0);
    return expand_to_int(x, type->storage == STORAGE_REF || (type->value_map && type->value_map->count));
}

static bool is_bitwise_equatable(Expansion *x)
{
    const Type *type = intrinsic_type_argument(x, 0);
    return expand_to_int(x, type->storage <= STORAGE_I64);
}

static bool is_known_constant(Expansion *x)
{
    Value value = x->args[0];
    return expand_to_int(x, value.kind == VALUE_TYPE || (value.kind == VALUE_SCALAR && value.ins->op == IR_CONST));
}

static bool compare_enums(Expansion *x)
{
    Importer *im = x->im;
    Type *type = intrinsic_type_argument(x, 0);
    if (type->storage > STORAGE_I64)
        return false;
    Ins *a = build_narrow(im, x->args[0].ins, type->storage), *b = build_narrow(im, x->args[1].ins, type->storage);
    if (x->variant == COND_EQ)
        return expand_to(x, build_compare(im, COND_EQ, a, b));
    if (type->storage < STORAGE_I32)
        return expand_to(x, build_binary(im, IR_SUB, IR_I32, a, b, 0)); /* as their own CompareTo has it */
    ElementType underlying = type_underlying(type)->element_type;
    bool is_signed = underlying == ELEMENT_TYPE_I4 || underlying == ELEMENT_TYPE_I8 || underlying == ELEMENT_TYPE_I;
    Ins *above = build_compare(im, is_signed ? COND_GT : COND_UGT, a, b);
    return expand_to(
        x, build_binary(im, IR_SUB, IR_I32, above, build_compare(im, is_signed ? COND_LT : COND_ULT, a, b), 0));
}

static bool has_flag(Expansion *x)
{
    Value value = x->args[0], flag = x->args[1];
    if (value.kind != VALUE_BOX || flag.kind != VALUE_BOX || value.type != flag.type ||
        value.type->storage > STORAGE_I64)
        return false;
    Ins *common = build_binary(x->im, IR_AND, flag.ins->type, value.ins, flag.ins, 0);
    return expand_to(x, build_compare(x->im, COND_EQ, common, flag.ins));
}

/* The bytes in the image that an ldtoken stands for, or NULL. */
static void *constant_data(Importer *im, Value token)
{
    bool has_data = token.kind == VALUE_FIELD_TOKEN && token.field->attributes & FIELD_ATTR_HAS_RVA;
    return has_data ? field_static_address(token.field, im->err) : NULL;
}

static bool create_span(Expansion *x)
{
    Importer *im = x->im;
    const Type *element = intrinsic_type_argument(x, 0);
    void *data = element->storage < STORAGE_REF ? constant_data(im, x->args[0]) : NULL;
    if (!data)
        return false;
    Ins *span = memory_new_temporary(im, x->signature->result);
    memory_store_scalar(im, memory_at(span, 0, 0), STORAGE_BYREF, build_symbol(im, CELL_DATA, x->args[0].field, data));
    memory_store_scalar(im, memory_at(span, POINTER_SIZE, 0), STORAGE_I32,
                        build_int(im, (int32_t)(x->args[0].field->type->value_size / element->value_size)));
    x->result = (Value){.kind = VALUE_STRUCT, .ins = span, .type = x->signature->result};
    return true;
}

static bool initialize_array(Expansion *x)
{
    Importer *im = x->im;
    Value array = x->args[0];
    Type *type = array.kind == VALUE_SCALAR && array.exact ? array.type : NULL;
    if (!type || !type_is_array(type) || !type_lay_out(type, im->err) || type->element->storage >= STORAGE_REF)
        return false;
    void *data = constant_data(im, x->args[1]);
    if (!data)
        return false;
    Ins *size = build_binary(im, IR_MUL, IR_WORD, build_unsigned_word(im, memory_length(im, array.ins)),
                             build_word(im, type->element->value_size), 0);
    build_check(im, COND_UGT, size, build_word(im, x->args[1].field->type->value_size), ERR_ARGUMENT);
    Ins *elements = memory_address(im, memory_at(array.ins, type->shape.base_size - POINTER_SIZE, 0));
    build_helper(im, HELPER_MOVE_BYTES, IR_VOID,
                 ARGS(elements, build_symbol(im, CELL_DATA, x->args[1].field, data), size));
    return true;
}

/* Activator.CreateInstance<T>, which is what `new T()` calls. A struct without a default constructor is just zeros. */
static bool create_instance(Expansion *x)
{
    Importer *im = x->im;
    if (!x->method->args || !im->jit->optimizing)
        return false;
    Type *type = intrinsic_type_argument(x, 0);
    if (!type_is_value_type(type) || method_find(type, ".ctor", 0))
        return false;
    Memory value = memory_at(memory_new_temporary(im, type), 0, 0);
    memory_zero(im, value, type);
    x->result = memory_load(im, value, type);
    return true;
}

static const Intrinsic rows[] = {
    {"Type", "GetTypeFromHandle", type_from_handle_token, 0, INTRINSIC_TAKES_DEFERRED},
    {"Type", "op_Equality", compare_types, COND_EQ, INTRINSIC_TAKES_DEFERRED},
    {"Type", "op_Inequality", compare_types, COND_NE, INTRINSIC_TAKES_DEFERRED},
    {"Type", "get_IsValueType", ask_type, IS_VALUE_TYPE, INTRINSIC_TAKES_DEFERRED},
    {"Type", "get_IsEnum", ask_type, IS_ENUM, INTRINSIC_TAKES_DEFERRED | INTRINSIC_OVERRIDDEN},
    {"Type", "get_IsPrimitive", ask_type, IS_PRIMITIVE, INTRINSIC_TAKES_DEFERRED},
    {"Type", "get_IsByRefLike", ask_type, IS_BYREF_LIKE, INTRINSIC_TAKES_DEFERRED | INTRINSIC_OVERRIDDEN},
    {"Type", "get_IsGenericType", ask_type, IS_GENERIC, INTRINSIC_TAKES_DEFERRED | INTRINSIC_OVERRIDDEN},
    {"Type", "GetEnumUnderlyingType", enum_underlying_type, 0, INTRINSIC_TAKES_DEFERRED | INTRINSIC_OVERRIDDEN},
    {"Type", "IsAssignableTo", is_assignable, 0, INTRINSIC_TAKES_DEFERRED},
    {"Type", "IsAssignableFrom", is_assignable, 1, INTRINSIC_TAKES_DEFERRED | INTRINSIC_OVERRIDDEN},
    {"Type", "get_TypeHandle", type_token_of, 0, INTRINSIC_TAKES_DEFERRED | INTRINSIC_OVERRIDDEN},
    {"RuntimeType", "get_IsActualEnum", ask_type, IS_ENUM, INTRINSIC_TAKES_DEFERRED},
    {"RuntimeTypeHandle", "ToIntPtr", native_handle, 0, INTRINSIC_TAKES_DEFERRED},
    {"Object", "GetType", type_of, 0, INTRINSIC_TAKES_DEFERRED},
    {"Activator", "CreateInstance", create_instance, 0, 0},
    {"CastCache", "TryGet", cached_cast, 0, 0},
    {"Enum", "HasFlag", has_flag, 0, INTRINSIC_TAKES_DEFERRED},
    {"RuntimeHelpers", "GetMethodTable", method_table, 0, 0},
    {"RuntimeHelpers", "IsReferenceOrContainsReferences", contains_references, 0, 0},
    {"RuntimeHelpers", "IsBitwiseEquatable", is_bitwise_equatable, 0, INTRINSIC_NO_IL},
    {"RuntimeHelpers", "IsKnownConstant", is_known_constant, 0, INTRINSIC_TAKES_DEFERRED},
    {"RuntimeHelpers", "EnumEquals", compare_enums, COND_EQ, 0},
    {"RuntimeHelpers", "EnumCompareTo", compare_enums, COND_LT, 0},
    {"RuntimeHelpers", "CreateSpan", create_span, 0, INTRINSIC_TAKES_DEFERRED},
    {"RuntimeHelpers", "InitializeArray", initialize_array, 0, INTRINSIC_TAKES_DEFERRED},
};

INTRINSIC_TABLE(type_intrinsics, rows);
