#include "vm/interop/plan.h"

#include "arch/abi.h"
#include "vm/base/arena.h"
#include "vm/base/memo.h"
#include "vm/base/reader.h"
#include "vm/base/zone.h"
#include "vm/stubs/delegate.h"
#include "vm/types/contract.h"
#include "vm/types/field.h"

enum { CHAR_SET_UNICODE = 3 };

/* Where a signature comes from. */
typedef struct {
    Module *module;
    Token method; /* whose Param rows apply, or 0 */
    bool wide, sets_last_error, returns_hresult, is_callback;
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

/* .NET 10 copies an array of structs even if they are blittable, so native code may overwrite an [In] one unseen, and
 * finds zeros in an [Out] one. Only where it would copy both ways does pinning come to the same. */
static bool can_pin_array(const Crossing *crossing)
{
    const Marshaler *element = crossing->marshaler->element;
    return marshaler_is_blittable(element) &&
           (element->type->storage != STORAGE_STRUCT || element->type == CORELIB_TYPE("System", "Decimal") ||
            (crossing->in && crossing->out) || contract->pins_struct_arrays);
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
    bool shares_contents = conversion == &convert_array           ? can_pin_array(crossing)
                           : conversion == &convert_class_pointer ? marshaler_is_blittable(marshaler->element)
                                                                  : conversion == &convert_string && marshaler->wide;
    return shares_contents && !is_result ? PASS_PINNED_OBJECT : PASS_CONVERTED;
}

/* HAS_OTHER marks a member that is not a vector, and so is no obstacle in itself. */
enum { HAS_INT128 = 1, HAS_VECTOR = 2, HAS_AUTO_LAYOUT = 4, HAS_OTHER = 8 };

static uint32_t own_obstacles(const Type *type)
{
    if (type->storage != STORAGE_STRUCT)
        return HAS_OTHER;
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
    uint32_t own = own_obstacles(type);
    *found |= own;
    if (own & (HAS_OTHER | HAS_VECTOR))
        return true;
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

/* Whether C would pass a struct that has vectors in registers, and the back end cannot. */
static bool lacks_vector_registers(const Type *type)
{
    return !VECTOR_ARGUMENT_REGS && type->value_size <= VECTOR_BYTES;
}

static bool check_by_value(Type *type, bool is_marshaled, Error *err)
{
    uint32_t found = 0;
    if (!find_obstacles(type, &found, err))
        return false;
    if (found & HAS_AUTO_LAYOUT && !is_marshaled)
        return refuse(err, "Structures marked with [StructLayout(LayoutKind.Auto)] cannot be marshaled.");
    if (found & HAS_INT128)
        return refuse(err, "System.Int128 and System.UInt128 cannot be passed by value to unmanaged.");
    if (found & HAS_VECTOR && (lacks_vector_registers(type) || own_obstacles(type) & HAS_VECTOR))
        return refuse(err, "Vectors cannot be passed by value.");
    return true;
}

/* Native code may hand back a new handle, for which an instance must be made. */
static bool check_handle_type(Type *type, bool out, Error *err)
{
    if (out && type_is_abstract(type))
        return refuse(err, "A handle that native code returns cannot be abstract.");
    return method_find(type, ".ctor", 0) ||
           error_set(err, ERR_MISSING_METHOD, "No parameterless constructor defined for type '%s'.", type_name(type));
}

/* `flags` are the parameter's [In] and [Out] as they were declared. */
static bool check_direction(const Crossing *crossing, uint32_t flags, bool is_result, bool is_callback, Error *err)
{
    const Marshaler *marshaler = crossing->marshaler;
    const Conversion *conversion = marshaler->conversion;
    bool by_value = !crossing->byref && !is_result;
    if (conversion->by_value_only ? is_callback || !by_value
                                  : !conversion->to_managed && (is_callback || crossing->out))
        return refuse(err, "This type can only be passed by value to native code.");
    if (marshaler_is_handle(marshaler) && is_callback)
        return refuse(err, "Handles cannot be marshaled from unmanaged to managed.");
    if (marshaler_is_handle(marshaler) && !by_value)
        return check_handle_type(crossing->type, crossing->out, err);
    if (conversion == &convert_array_with_offset && flags != (PARAM_ATTR_IN | PARAM_ATTR_OUT))
        return refuse(err, "ArrayWithOffset can only be marshaled as [In, Out].");
    /* Native code would write into the string itself, which may be a literal. */
    if (conversion == &convert_string && marshaler->wide && by_value && !is_callback && flags & PARAM_ATTR_OUT)
        return refuse(err, "Cannot marshal a string by-value with the [Out] attribute.");
    return true;
}

static void choose_direction(Crossing *crossing, uint32_t flags, bool is_result)
{
    bool is_builder = crossing->type == CORELIB_TYPE("System.Text", "StringBuilder");
    if (is_result)
        flags = PARAM_ATTR_OUT;
    else if (!crossing->byref && !crossing->marshaler->conversion->has_contents)
        flags = PARAM_ATTR_IN;
    else if (!flags)
        flags = PARAM_ATTR_IN | (crossing->byref || is_builder ? PARAM_ATTR_OUT : 0);
    crossing->in = flags & PARAM_ATTR_IN;
    crossing->out = flags & PARAM_ATTR_OUT;
}

static bool plan_crossing(Crossing *crossing, const Declaration *declaration, const Signature *signature,
                          uint32_t position, Error *err)
{
    Token param = find_param(declaration, position);
    MarshalSpec spec = marshal_spec_read(declaration->module, param, PLACE_PARAMETER, declaration->wide);
    spec.neighbour = neighbour_of(declaration, signature);
    spec.is_result = position == 0;
    if (spec.is_result && (crossing->byref || (type_is_array(crossing->type) && spec.native != NATIVE_CUSTOM)))
        return refuse(err, "Invalid managed/unmanaged type combination.");
    const Marshaler *marshaler = crossing->marshaler = marshaler_choose(crossing->type, &spec, err);
    if (!marshaler)
        return false;
    crossing->native_type = marshaler_native_type(marshaler);

    if (crossing->byref && own_obstacles(crossing->type) & HAS_VECTOR)
        return refuse(err, "Vectors cannot be passed by reference; pass a pointer.");
    if (!crossing->byref && !check_by_value(crossing->type, true, err))
        return false;

    uint32_t flags = metadata_value(declaration->module->image, param, PARAM_FLAGS) & (PARAM_ATTR_IN | PARAM_ATTR_OUT);
    choose_direction(crossing, flags, spec.is_result);
    if (!check_direction(crossing, flags, spec.is_result, declaration->is_callback, err))
        return false;
    crossing->passing = choose_passing(crossing, spec.is_result);

    /* The stub needs to know where a pinned array's elements begin. */
    return marshaler->conversion != &convert_array ||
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

static const Plan *plan_invoke(Type *delegate_type, bool is_callback, Error *err)
{
    Method *invoke = delegate_invoke_method(delegate_type, err);
    const Signature *signature = invoke ? method_signature(invoke, err) : NULL;
    if (!signature)
        return NULL;
    Declaration declaration = {.module = delegate_type->module, .method = invoke->token, .is_callback = is_callback};
    const Image *image = declaration.module->image;
    Token attribute =
        metadata_find_attribute(image, delegate_type->token, INTEROP_NAMESPACE, "UnmanagedFunctionPointerAttribute");
    if (attribute)
        read_function_pointer_attribute(&declaration, metadata_blob(image, attribute, CUSTOM_ATTRIBUTE_VALUE));
    return plan_signature(&declaration, signature, err);
}

const Plan *plan_delegate(Type *delegate_type, Error *err)
{
    return plan_invoke(delegate_type, false, err);
}

const Plan *plan_callback(Type *delegate_type, Error *err)
{
    return plan_invoke(delegate_type, true, err);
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
