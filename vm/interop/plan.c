#include "vm/interop/plan.h"

#include "vm/base/arena.h"
#include "vm/base/memo.h"
#include "vm/base/reader.h"
#include "vm/base/zone.h"
#include "vm/jit/ir/vector.h"
#include "vm/stubs/delegate.h"

enum { CHAR_SET_UNICODE = 3 };

/* Where a signature comes from. */
typedef struct {
    Module *module;
    Token method; /* whose Param rows apply, or 0 */
    bool wide, sets_last_error, returns_hresult;
} Declaration;

/* What a plan is unloaded with. That of a calli, which has no method, serves every module that uses the signature. */
static const void *neighbour_of(const Declaration *declaration, const Signature *signature)
{
    return declaration->method ? zone_younger(declaration->module, signature) : signature;
}

static bool marshalling_is_disabled(const Module *module)
{
    return module == corelib ||
           metadata_find_attribute(module->image, ASSEMBLY_TOKEN, "System.Runtime.CompilerServices",
                                   "DisableRuntimeMarshallingAttribute");
}

/* `position` counts from 1; the result is 0. */
static Token find_param(const Declaration *declaration, uint32_t position)
{
    const Image *image = declaration->module->image;
    TokenList params = declaration->method ? metadata_list(image, declaration->method, LIST_PARAMS) : (TokenList){0};
    for (uint32_t i = 0; i < params.count; i++) {
        if (metadata_value(image, token_list_at(params, i), PARAM_SEQUENCE) == position)
            return token_list_at(params, i);
    }
    return 0;
}

static bool refuse(Error *err, const char *reason)
{
    return error_set(err, ERR_MARSHAL_DIRECTIVE, "%s", reason);
}

static bool is_integer(const Type *type)
{
    return type->element_type >= ELEMENT_TYPE_I1 && type->element_type <= ELEMENT_TYPE_U &&
           type->storage >= STORAGE_I8 && type->storage <= STORAGE_I64 && type->element_type != ELEMENT_TYPE_PTR;
}

static bool plan_array_length(Crossing *crossing, const MarshalSpec *spec, const Signature *signature, Error *err)
{
    crossing->length_constant = spec->has_size_const || spec->has_size_param ? (int32_t)spec->size_const : 1;
    if (!spec->has_size_param)
        return true;
    if (spec->size_param >= signature->param_count)
        return refuse(err, "Array size control parameter index is out of range.");
    Type *length = signature->params[spec->size_param];
    if (length->element_type == ELEMENT_TYPE_BYREF)
        length = length->element;
    if (!type_load_value(length, err))
        return false;
    crossing->length_param = (int32_t)spec->size_param;
    return is_integer(length) || refuse(err, "Array size control parameter type not supported.");
}

static Passing choose_passing(const Crossing *crossing, bool is_result)
{
    const Marshaler *marshaler = crossing->marshaler;
    const Conversion *conversion = marshaler->conversion;
    if (marshaler_is_blittable(marshaler))
        return crossing->byref ? PASS_PINNED_BYREF : PASS_DIRECT;
    if (crossing->byref)
        return PASS_CONVERTED;
    if (conversion == &convert_bool)
        return PASS_BOOLEAN;
    if (conversion == &convert_safe_handle && !is_result)
        return PASS_SAFE_HANDLE;
    if (conversion == &convert_string && !marshaler->wide && !is_result)
        return PASS_UTF8;
    bool shares_contents = conversion == &convert_array || conversion == &convert_class_pointer
                               ? marshaler_is_blittable(marshaler->element)
                               : conversion == &convert_string && marshaler->wide;
    return shares_contents && !is_result ? PASS_PINNED_OBJECT : PASS_CONVERTED;
}

enum { HAS_INT128 = 1, HAS_VECTOR = 2, HAS_AUTO_LAYOUT = 4 };

static uint32_t own_obstacles(const Type *type)
{
    if (type->module == corelib) {
        const char *name = type_name(type);
        if (string_equals(name, "Int128") || string_equals(name, "UInt128"))
            return HAS_INT128;
        if (string_equals(name, "Vector`1") || string_equals(type_namespace(type), "System.Runtime.Intrinsics"))
            return HAS_VECTOR;
    }
    return type_has_native_layout(type) ? 0 : HAS_AUTO_LAYOUT;
}

/* Adds to `found` what a value has, at any depth, that C would lay out or pass otherwise than managed code does. */
static bool find_obstacles(Type *type, uint32_t *found, Error *err)
{
    if (type->storage != STORAGE_STRUCT)
        return true;
    *found |= own_obstacles(type);
    Field *fields;
    uint32_t count;
    if (!type_fields(type, &fields, &count, err))
        return false;
    for (Field *field = fields; field < fields + count; field++) {
        if (!(field->attributes & FIELD_ATTR_STATIC) &&
            (!field_load(field, err) || !find_obstacles(field->type, found, err)))
            return false;
    }
    return true;
}

/* A struct that is larger than a vector register goes through memory, vectors and all. */
static bool check_by_value(Type *type, bool is_marshaled, Error *err)
{
    uint32_t found = 0;
    if (!find_obstacles(type, &found, err))
        return false;
    if (found & HAS_AUTO_LAYOUT && !is_marshaled)
        return refuse(err, "Structures marked with [StructLayout(LayoutKind.Auto)] cannot be marshaled.");
    if (found & HAS_INT128)
        return refuse(err, "System.Int128 and System.UInt128 cannot be passed by value to unmanaged.");
    if (found & HAS_VECTOR && (type->value_size <= VECTOR_BYTES || own_obstacles(type) == HAS_VECTOR))
        return refuse(err, "Vectors cannot be passed by value.");
    return true;
}

static bool plan_crossing(Crossing *crossing, const Declaration *declaration, const Signature *signature,
                          uint32_t position, Error *err)
{
    Token param = find_param(declaration, position);
    MarshalSpec spec = marshal_spec_read(declaration->module, param, PLACE_PARAMETER, declaration->wide);
    spec.neighbour = neighbour_of(declaration, signature);
    const Marshaler *marshaler = crossing->marshaler = marshaler_choose(crossing->type, &spec, err);
    if (!marshaler || !(crossing->native_type = marshaler_native_type(marshaler, err)))
        return false;

    const Conversion *conversion = marshaler->conversion;
    if (position == 0 && (crossing->byref || conversion == &convert_array))
        return refuse(err, "Invalid managed/unmanaged type combination.");
    if (!crossing->byref && !check_by_value(crossing->type, true, err))
        return false;
    if (!crossing->byref && !marshaler_has_exact_native_type(marshaler))
        return refuse(err, "clivm cannot pass a small, packed, non-blittable structure by value.");

    uint32_t flags = position ? metadata_value(declaration->module->image, param, PARAM_FLAGS) : PARAM_ATTR_OUT;
    if (!(flags & (PARAM_ATTR_IN | PARAM_ATTR_OUT)))
        flags = PARAM_ATTR_IN | (crossing->byref || conversion == &convert_string_builder ? PARAM_ATTR_OUT : 0);
    if (position && !crossing->byref && !conversion->has_contents)
        flags = PARAM_ATTR_IN;
    crossing->in = flags & PARAM_ATTR_IN;
    crossing->out = flags & PARAM_ATTR_OUT;
    crossing->passing = choose_passing(crossing, position == 0);

    /* The stub needs to know where a pinned array's elements begin. */
    return conversion != &convert_array ||
           (type_lay_out(crossing->type, err) && plan_array_length(crossing, &spec, signature, err));
}

static bool check_unmanaged(const Crossing *crossing, Error *err)
{
    Type *type = crossing->type;
    if (crossing->byref || type->storage == STORAGE_REF || type->value_map)
        return refuse(err, "Managed types cannot be passed when runtime marshalling is disabled.");
    if (type_is_nullable(type))
        return refuse(err, "Non-blittable generic types cannot be marshaled.");
    return check_by_value(type, false, err);
}

static const Plan *plan_signature(const Declaration *declaration, const Signature *signature, Error *err)
{
    if ((signature->convention & CALLCONV_KIND_MASK) == CALLCONV_VARARG) {
        error_set(err, ERR_INVALID_PROGRAM, "Vararg calling convention not supported.");
        return NULL;
    }
    bool disabled = marshalling_is_disabled(declaration->module);
    if (disabled && (declaration->sets_last_error || declaration->returns_hresult)) {
        refuse(err, "SetLastError and PreserveSig cannot be changed when runtime marshalling is disabled.");
        return NULL;
    }

    Plan *plan =
        alloc_beside(neighbour_of(declaration, signature), sizeof(Plan) + signature->param_count * sizeof(Crossing));
    plan->signature = signature;
    plan->sets_last_error = declaration->sets_last_error;
    plan->returns_hresult = declaration->returns_hresult;
    for (uint32_t position = 0; position <= signature->param_count; position++) {
        Crossing *crossing = position ? &plan->params[position - 1] : &plan->result;
        Type *type = position ? signature->params[position - 1] : signature->result;
        crossing->byref = type->element_type == ELEMENT_TYPE_BYREF;
        crossing->type = crossing->native_type = crossing->byref ? type->element : type;
        crossing->length_param = -1;
        if (position == 0 && type->storage == STORAGE_VOID)
            continue;
        if (disabled ? check_unmanaged(crossing, err) : plan_crossing(crossing, declaration, signature, position, err))
            continue;

        if (err->kind == ERR_MARSHAL_DIRECTIVE) {
            Error cause = *err;
            if (position)
                error_set(err, cause.kind, "Cannot marshal 'parameter #%u': %s", position, cause.message);
            else
                error_set(err, cause.kind, "Cannot marshal 'return value': %s", cause.message);
        }
        return NULL;
    }
    return plan;
}

const Plan *plan_pinvoke(Method *method, Error *err)
{
    Module *module = method_module(method);
    Token map = metadata_find(module->image, method->token, LIST_IMPL_MAP);
    if (!map || !(method->attributes & METHOD_ATTR_STATIC) || method->args || method->owner->args) {
        error_set(err, ERR_TYPE_LOAD, "The P/Invoke method '%s' must be static, not generic, and name its library.",
                  method_name(method));
        return NULL;
    }
    uint32_t flags = metadata_value(module->image, map, IMPL_MAP_FLAGS);
    Declaration declaration = {
        module,
        method->token,
        .wide = (flags & PINVOKE_ATTR_CHAR_SET_MASK) == PINVOKE_ATTR_CHAR_SET_UNICODE,
        .sets_last_error = flags & PINVOKE_ATTR_SUPPORTS_LAST_ERROR,
        .returns_hresult = !(method->impl_attributes & IMPL_ATTR_PRESERVE_SIG),
    };
    const Signature *signature = method_signature(method, err);
    return signature ? plan_signature(&declaration, signature, err) : NULL;
}

static bool read_name_is(Reader *blob, const char *name)
{
    uint32_t length = read_compressed(blob);
    const uint8_t *text = read_bytes(blob, length);
    return !blob->overrun && length == strlen(name) && memcmp(text, name, length) == 0;
}

/* Its named arguments are all bool, but for the enum CharSet. */
static void read_function_pointer_attribute(Declaration *declaration, Bytes value)
{
    Reader blob = reader_of(value);
    read_u16(&blob); /* the prolog */
    read_u32(&blob); /* the convention: each target has only one */
    for (uint32_t count = read_u16(&blob); count && !blob.overrun; count--) {
        read_u8(&blob);
        if (read_u8(&blob) == SERIALIZED_ENUM) {
            read_bytes(&blob, read_compressed(&blob));
            if (read_name_is(&blob, "CharSet"))
                declaration->wide = read_u32(&blob) == CHAR_SET_UNICODE;
        } else if (read_name_is(&blob, "SetLastError")) {
            declaration->sets_last_error = read_u8(&blob);
        } else {
            read_u8(&blob);
        }
    }
}

const Plan *plan_delegate(Type *delegate_type, Error *err)
{
    Method *invoke = delegate_invoke_method(delegate_type, err);
    const Signature *signature = invoke ? method_signature(invoke, err) : NULL;
    if (!signature)
        return NULL;
    Declaration declaration = {.module = delegate_type->module, .method = invoke->token};
    const Image *image = declaration.module->image;
    Token attribute =
        metadata_find_attribute(image, delegate_type->token, INTEROP_NAMESPACE, "UnmanagedFunctionPointerAttribute");
    if (attribute)
        read_function_pointer_attribute(&declaration, metadata_blob(image, attribute, CUSTOM_ATTRIBUTE_VALUE));
    return plan_signature(&declaration, signature, err);
}

const Plan *plan_calli(Module *module, const Signature *signature, Error *err)
{
    static Memo plans[2];
    Declaration declaration = {.module = module ? module : corelib};
    Memo *memo = &plans[marshalling_is_disabled(declaration.module)];
    const Plan *plan = memo_get(memo, signature);
    return plan ? plan : memo_put(memo, signature, plan_signature(&declaration, signature, err));
}

bool plan_is_direct(const Plan *plan)
{
    for (uint32_t i = 0; i < plan->signature->param_count; i++) {
        if (plan->params[i].passing != PASS_DIRECT)
            return false;
    }
    return plan->result.passing == PASS_DIRECT && !plan->returns_hresult;
}

const Signature *plan_native_signature(const Plan *plan)
{
    uint32_t count = plan->signature->param_count;
    Type *params[count + 1], *result = plan->result.native_type;
    for (uint32_t i = 0; i < count; i++)
        params[i] = plan->params[i].byref ? word_type() : plan->params[i].native_type;
    if (plan->returns_hresult) {
        if (result->storage != STORAGE_VOID)
            params[count++] = word_type();
        result = type_primitive(ELEMENT_TYPE_I4);
    }
    return signature_make(CALLCONV_DEFAULT, result, params, count);
}

const Signature *signature_with_word(const Signature *signature)
{
    uint32_t count = signature->param_count;
    Type *params[count + 1];
    memcpy(params, signature->params, count * sizeof(Type *));
    params[count] = word_type();
    return signature_make(CALLCONV_DEFAULT, signature->result, params, count + 1);
}
