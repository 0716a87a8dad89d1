/* vm/corelib/reflection/member_signature.c - System.Signature: the types in a member's signature, and their custom
 * modifiers. */
#include <stdlib.h>

#include "loader/signature.h"
#include "vm/base/os.h"
#include "vm/corelib/reflection/reflection.h"
#include "vm/types/construct.h"
#include "vm/types/field.h"
#include "vm/types/il_source.h"

#define SIGNATURE_FIELD(name) CORELIB_FIELD("System", "Signature", name)

static Type *declaring_type(Object *signature)
{
    return type_of_object(OBJECT_FIELD(Object *, signature, SIGNATURE_FIELD("_declaringType")));
}

/* ---- Types ---- */

static bool set_result(ObjectOnStack self, Type *type)
{
    Error err;
    Object *runtime_type = type_object(type, &err);
    if (!runtime_type)
        return throw_error(&err);
    gc_store(&OBJECT_FIELD(Object *, *self.slot, SIGNATURE_FIELD("_returnTypeORfieldType")), runtime_type);
    return true;
}

static void set_types(ObjectOnStack self, uint8_t convention, Type *result, Type *const *params, uint32_t param_count)
{
    enum { STANDARD = 1, VAR_ARGS = 2 }; /* CallingConventions, which shares the bits for `this` with the blob */
    Object *arguments = NULL;
    ROOT(arguments);
    if (!set_result(self, result) ||
        !return_types((ObjectOnStack){&arguments}, params, param_count, KNOWN_RUNTIME_TYPE))
        return;
    gc_store(&OBJECT_FIELD(Object *, *self.slot, SIGNATURE_FIELD("_arguments")), arguments);
    OBJECT_FIELD(uint32_t, *self.slot, SIGNATURE_FIELD("_managedCallingConventionAndArgIteratorFlags")) =
        ((convention & CALLCONV_KIND_MASK) == CALLCONV_VARARG ? VAR_ARGS : STANDARD) |
        (convention & (CALLCONV_HAS_THIS | CALLCONV_EXPLICIT_THIS));
}

/* The result's type, then the parameters'; a field has only the first. The caller frees them. */
static Type **parse(Module *module, Bytes bytes, const GenericContext *context, SignatureHead *head, Error *err)
{
    Reader blob = reader_of(bytes);
    *head =
        peek_u8(&blob) == CALLCONV_FIELD ? (SignatureHead){.convention = read_u8(&blob)} : signature_read_head(&blob);
    Type **types = checked_calloc(head->param_count + 1u, sizeof(Type *));
    for (uint32_t i = 0; i <= head->param_count; i++) {
        types[i] = type_from_signature(module, &blob, context, err);
        if (!types[i]) {
            free(types);
            return NULL;
        }
    }
    return types;
}

static void set_types_from_blob(ObjectOnStack self, Module *module, Bytes blob, GenericContext context)
{
    Error err;
    SignatureHead head;
    Type **types = parse(module, blob, &context, &head, &err);
    if (!types)
        throw_error(&err);
    else if (head.convention == CALLCONV_FIELD)
        set_result(self, types[0]);
    else
        set_types(self, head.convention, types[0], types + 1, head.param_count);
    free(types);
}

static void set_blob(Object *self, Bytes blob)
{
    OBJECT_FIELD(const uint8_t *, self, SIGNATURE_FIELD("_sig")) = blob.data;
    OBJECT_FIELD(uint32_t, self, SIGNATURE_FIELD("_csig")) = blob.size;
}

/* Of a field, of a method, or else of the property whose blob is given. */
static void initialize(ObjectOnStack self, const uint8_t *data, uint32_t size, Field *field, Method *method)
{
    OBJECT_FIELD(Method *, *self.slot, SIGNATURE_FIELD("_pMethod")) = method;
    if (method && method_is_dynamic(method)) {
        set_blob(*self.slot, method->source->signature); /* the library has filled in the types */
    } else if (method && method->kind != METHOD_DEFINED) {
        Error err;
        const Signature *signature = method_signature(method, &err);
        if (signature)
            set_types(self, signature->convention, signature->result, signature->params, signature->param_count);
        else
            throw_error(&err);
    } else {
        Type *owner = method ? method->owner : field ? field->owner : declaring_type(*self.slot);
        Bytes blob = method  ? metadata_blob(owner->module->image, method->token, METHOD_DEF_SIGNATURE)
                     : field ? metadata_blob(owner->module->image, field->token, FIELD_SIGNATURE)
                             : (Bytes){data, size};
        set_blob(*self.slot, blob);
        set_types_from_blob(self, owner->module, blob, (GenericContext){owner->args, method ? method->args : NULL});
    }
}

/* Whether one property hides another. Generic variables compare by position, so both are read in one context. */
static Bool32 are_equal(const uint8_t *left_data, uint32_t left_size, QCallType left_owner, const uint8_t *right_data,
                        uint32_t right_size, QCallType right_owner)
{
    Type *left = qcall_type(left_owner)->definition, *right = qcall_type(right_owner)->definition;
    bool left_has_more = left->args && (!right->args || left->args->count > right->args->count);
    GenericContext context = {left_has_more ? left->args : right->args, NULL};
    Error err;
    SignatureHead left_head, right_head;
    Type **a = parse(left->module, (Bytes){left_data, left_size}, &context, &left_head, &err);
    Type **b = a ? parse(right->module, (Bytes){right_data, right_size}, &context, &right_head, &err) : NULL;
    bool equal = b && left_head.convention == right_head.convention &&
                 left_head.param_count == right_head.param_count &&
                 memcmp(a, b, (left_head.param_count + 1u) * sizeof(Type *)) == 0;
    if (!b)
        throw_error(&err);
    free(a);
    free(b);
    return equal;
}

/* ---- Places in the blob. An offset is negative where there is no such place. ---- */

enum { NO_OFFSET = -1 };

static Reader reader_at(const uint8_t *data, uint32_t size, uint32_t offset)
{
    Reader blob = reader_of((Bytes){data, size});
    read_bytes(&blob, offset);
    return blob;
}

static int32_t offset_after_types(Reader *blob, const uint8_t *start, uint32_t count)
{
    for (uint32_t i = 0; i < count && !blob->overrun; i++)
        signature_skip_type(blob);
    return blob->overrun ? HRESULT_BAD_IMAGE : (int32_t)(blob->next - start);
}

/* The result is at index 0. */
static int32_t get_parameter_offset(const uint8_t *data, uint32_t size, uint32_t index)
{
    Reader blob = reader_at(data, size, 0);
    if (size == 0) /* a method of an array */
        return 0;
    if (peek_u8(&blob) == CALLCONV_FIELD)
        read_u8(&blob);
    else
        signature_read_head(&blob);
    return offset_after_types(&blob, data, index);
}

/* Of an element type, a generic argument, or a function pointer's result or parameter. */
static int32_t get_nested_offset(const uint8_t *data, uint32_t size, uint32_t offset, uint32_t index)
{
    Reader blob = reader_at(data, size, offset);
    signature_skip_modifiers(&blob);
    switch (read_u8(&blob)) {
    case ELEMENT_TYPE_FNPTR: signature_read_head(&blob); break;
    case ELEMENT_TYPE_GENERICINST:
        signature_skip_type(&blob);
        read_compressed(&blob);
        break;
    case ELEMENT_TYPE_ARRAY:
    case ELEMENT_TYPE_SZARRAY:
    case ELEMENT_TYPE_BYREF:
    case ELEMENT_TYPE_PTR: break;
    default: return NO_OFFSET;
    }
    return offset_after_types(&blob, data, index);
}

static int32_t get_function_convention(const uint8_t *data, uint32_t size, uint32_t offset)
{
    Reader blob = reader_at(data, size, offset);
    signature_skip_modifiers(&blob);
    return read_u8(&blob) == ELEMENT_TYPE_FNPTR ? read_u8(&blob) & CALLCONV_KIND_MASK : CALLCONV_DEFAULT;
}

/* Reads on to the next modifier of the wanted kind, and returns its token; 0 after the last. */
static Token next_modifier(Reader *blob, ElementType wanted)
{
    while (peek_u8(blob) == ELEMENT_TYPE_CMOD_REQD || peek_u8(blob) == ELEMENT_TYPE_CMOD_OPT) {
        ElementType kind = read_u8(blob);
        Token token = signature_read_token(blob);
        if (kind == wanted)
            return token;
    }
    return 0;
}

/* The library lists them from the innermost outwards, which is the reverse of the blob's order. */
static void get_modifiers(ObjectOnStack self, int32_t offset, Bool32 required, ObjectOnStack result)
{
    Type *owner = declaring_type(*self.slot);
    Method *method = OBJECT_FIELD(Method *, *self.slot, SIGNATURE_FIELD("_pMethod"));
    GenericContext context = {owner->args, method ? method->args : NULL};
    ElementType wanted = required ? ELEMENT_TYPE_CMOD_REQD : ELEMENT_TYPE_CMOD_OPT;
    Reader blob = reader_at(OBJECT_FIELD(const uint8_t *, *self.slot, SIGNATURE_FIELD("_sig")),
                            OBJECT_FIELD(uint32_t, *self.slot, SIGNATURE_FIELD("_csig")), (uint32_t)offset);
    uint32_t count = 0;
    for (Reader ahead = blob; next_modifier(&ahead, wanted);)
        count++;

    Error err;
    Type **types = checked_calloc(count + 1u, sizeof(Type *));
    bool loaded = true;
    for (uint32_t i = count; loaded && i-- > 0;) {
        types[i] = type_from_token(owner->module, next_modifier(&blob, wanted), &context, &err);
        loaded = types[i] != NULL;
    }
    if (loaded)
        return_types(result, types, count, KNOWN_TYPE);
    else
        throw_error(&err);
    free(types);
}

/* clang-format off */
ICALLS(member_signature,
    {"Signature_Init", initialize,
     "void (ObjectHandleOnStack, void*, int, RuntimeFieldHandleInternal, RuntimeMethodHandleInternal)", 0},
    {"Signature_AreEqual", are_equal, "BOOL (void*, int, QCallTypeHandle, void*, int, QCallTypeHandle)", 0},
    {"Signature::GetParameterOffsetInternal", get_parameter_offset, "int (void*, int, int)", ICALL_LEAF},
    {"Signature::GetTypeParameterOffsetInternal", get_nested_offset, "int (void*, int, int, int)", ICALL_LEAF},
    {"Signature::GetCallingConventionFromFunctionPointerAtOffsetInternal", get_function_convention,
     "int (void*, int, int)", ICALL_LEAF},
    {"Signature_GetCustomModifiersAtOffset", get_modifiers,
     "void (ObjectHandleOnStack, int, BOOL, ObjectHandleOnStack)", 0});
/* clang-format on */
