/* vm/types/names.c - the names of types and methods as reflection writes them, and the messages that hold them. */
#include "vm/types/names.h"
#include "loader/identity.h"
#include "loader/image.h"
#include "vm/types/construct.h"
#include "vm/types/internal.h"

static void add_escaped(Text *text, const char *name)
{
    for (;;) {
        size_t plain = strcspn(name, ",[]&*+\\");
        text_add_bytes(text, name, plain);
        if (!name[plain])
            return;
        text_format(text, "\\%c", name[plain]);
        name += plain + 1;
    }
}

static void add_qualified(Text *text, const Image *image, Token type_def, uint32_t depth)
{
    Token enclosing = depth < MAX_NESTING ? metadata_owner(image, type_def) : 0;
    if (enclosing) {
        add_qualified(text, image, enclosing, depth + 1);
        text_add(text, "+");
    }
    TypeName name = metadata_type_name(image, type_def);
    if (name.name_space[0]) {
        add_escaped(text, name.name_space);
        text_add(text, ".");
    }
    add_escaped(text, name.name);
}

static void add_arguments(Text *text, const TypeList *args, uint32_t flags)
{
    bool full = flags & NAME_FULL_INSTANTIATION;
    for (uint32_t i = 0; i < args->count; i++) {
        bool qualified = full && !type_is_generic_variable(args->items[i]);
        text_add(text, i == 0 ? "[" : ",");
        text_add(text, qualified ? "[" : "");
        type_format_name(text, args->items[i],
                         qualified ? flags | NAME_NAMESPACE | NAME_ASSEMBLY : flags & ~NAME_ASSEMBLY);
        text_add(text, qualified ? "]" : "");
    }
    text_add(text, "]");
}

static void add_suffix(Text *text, ElementType kind, uint32_t rank)
{
    if (kind == ELEMENT_TYPE_PTR || kind == ELEMENT_TYPE_BYREF) {
        text_add(text, kind == ELEMENT_TYPE_PTR ? "*" : "&");
        return;
    }
    text_add(text, kind == ELEMENT_TYPE_ARRAY && rank == 1 ? "[*" : "[");
    for (uint32_t i = 1; i < rank; i++)
        text_add(text, ",");
    text_add(text, "]");
}

static void add_function(Text *text, const Signature *function, uint32_t flags)
{
    type_format_name(text, function->result, flags);
    text_add(text, "(");
    for (uint32_t i = 0; i < function->param_count; i++) {
        text_add(text, i ? ", " : "");
        type_format_name(text, function->params[i], flags);
    }
    text_add(text, ")");
}

void type_format_name(Text *text, const Type *type, uint32_t flags)
{
    if (type_is_generic_variable(type)) {
        add_escaped(text, type_name(type));
        return;
    }
    if (type->element_type == ELEMENT_TYPE_FNPTR) {
        if (flags & NAME_NAMESPACE)
            add_function(text, type->function, flags & ~NAME_ASSEMBLY);
        return;
    }
    if (type->element) {
        type_format_name(text, type->element, flags & ~NAME_ASSEMBLY);
        add_suffix(text, type->element_type, type->rank);
    } else if (flags & NAME_NAMESPACE) {
        add_qualified(text, type_image(type), type->token, 0);
    } else {
        add_escaped(text, type_name(type));
    }
    bool to_string = (flags & (NAME_NAMESPACE | NAME_FULL_INSTANTIATION | NAME_ASSEMBLY)) == NAME_NAMESPACE;
    if (type->args && (flags & (NAME_NAMESPACE | NAME_ASSEMBLY)) && (type != type->definition || to_string))
        add_arguments(text, type->args, flags);
    if (flags & NAME_ASSEMBLY) {
        text_add(text, ", ");
        module_format_name(text, type->module);
    }
}

void method_format_name(Text *text, const Method *method)
{
    if (method->owner) {
        type_format_name(text, method->owner, NAME_NAMESPACE);
        text_add(text, "::");
    }
    text_add(text, method_name(method));
    if (method->args)
        add_arguments(text, method->args, NAME_NAMESPACE);
}

/* ---- Signatures, from their blobs: what they name may not exist. ---- */

static void add_blob_type(Text *text, const Image *image, Reader *blob, uint32_t depth);

static void add_blob_types(Text *text, const Image *image, Reader *blob, uint32_t count, const char *separator,
                           uint32_t depth)
{
    for (uint32_t i = 0; i < count && !blob->overrun; i++) {
        text_add(text, i ? separator : "");
        add_blob_type(text, image, blob, depth);
    }
}

static void add_blob_type(Text *text, const Image *image, Reader *blob, uint32_t depth)
{
    signature_skip_modifiers(blob);
    Reader start = *blob;
    ElementType kind = depth < SIGNATURE_MAX_DEPTH ? read_u8(blob) : ELEMENT_TYPE_END;
    Type *primitive = type_primitive(kind);
    if (primitive) {
        bool short_name = type_is_primitive(primitive) || kind == ELEMENT_TYPE_TYPEDBYREF;
        type_format_name(text, primitive, short_name ? NAME_BASIC : NAME_NAMESPACE);
    } else if (kind == ELEMENT_TYPE_CLASS || kind == ELEMENT_TYPE_VALUETYPE) {
        TypeName name = metadata_type_name(image, signature_read_token(blob));
        text_format(text, "%s%s%s", name.name_space, name.name_space[0] ? "." : "", name.name);
    } else if (kind == ELEMENT_TYPE_VAR || kind == ELEMENT_TYPE_MVAR) {
        text_format(text, "%s%u", kind == ELEMENT_TYPE_VAR ? "!" : "!!", read_compressed(blob));
    } else if (kind == ELEMENT_TYPE_GENERICINST) {
        add_blob_type(text, image, blob, depth + 1);
        text_add(text, "<");
        add_blob_types(text, image, blob, read_compressed(blob), ",", depth + 1);
        text_add(text, ">");
    } else if (kind == ELEMENT_TYPE_BYREF) {
        add_blob_type(text, image, blob, depth + 1);
        text_add(text, " ByRef");
    } else if (kind == ELEMENT_TYPE_PTR || kind == ELEMENT_TYPE_SZARRAY || kind == ELEMENT_TYPE_ARRAY) {
        add_blob_type(text, image, blob, depth + 1);
        uint32_t rank = kind == ELEMENT_TYPE_ARRAY ? signature_read_array_shape(blob) : 1;
        add_suffix(text, kind, MIN(rank, UINT8_MAX));
    } else {
        *blob = start;
        signature_skip_type(blob);
        text_add(text, kind == ELEMENT_TYPE_FNPTR ? "FnPtr" : "?");
    }
}

void member_format_reference(Text *text, const Type *owner, const char *name, SignatureCursor signature)
{
    SignatureHead head = signature_read_head(&signature.blob);
    add_blob_type(text, signature.module->image, &signature.blob, 0);
    text_add(text, " ");
    type_format_name(text, owner->definition, NAME_NAMESPACE | NAME_FULL_INSTANTIATION);
    text_format(text, ".%s(", name);
    add_blob_types(text, signature.module->image, &signature.blob, head.param_count, ", ", 0);
    text_add(text, ")");
}

void method_format_call(Text *text, const Method *method)
{
    type_format_name(text, method->owner, NAME_NAMESPACE);
    text_format(text, ".%s(", method_name(method));
    Reader blob = member_signature((Member){method->owner, method->token}).blob;
    uint32_t param_count = signature_read_head(&blob).param_count;
    signature_skip_type(&blob);
    add_blob_types(text, type_image(method->owner), &blob, param_count, ", ", 0);
    text_add(text, ")");
}

void method_format_signature(Text *text, const Method *method)
{
    if (method->kind != METHOD_DEFINED) {
        text_add(text, "()");
        return;
    }
    Reader blob = member_signature((Member){method->owner, method->token}).blob;
    uint32_t param_count = signature_read_head(&blob).param_count;
    add_blob_type(text, type_image(method->owner), &blob, 0);
    text_add(text, " (");
    add_blob_types(text, type_image(method->owner), &blob, param_count, ", ", 0);
    text_add(text, ")");
}

/* ---- Failures ---- */

static bool take_prefix(const char **text, const char *prefix)
{
    size_t length = strlen(prefix);
    if (strncmp(*text, prefix, length) != 0)
        return false;
    *text += length;
    return true;
}

/* As CoreCLR's loader writes it: without the enclosing types. */
static bool fail(const Module *module, TypeName name, const char *pattern, const char *member, Error *err)
{
    Text subject = {0}, message = {0};
    text_format(&subject, "%s%s%s", name.name_space, name.name_space[0] ? "." : "", name.name);
    while (*pattern) {
        if (take_prefix(&pattern, "{type}"))
            text_add(&message, text_string(&subject));
        else if (take_prefix(&pattern, "{assembly}"))
            module_format_name(&message, module);
        else if (take_prefix(&pattern, "{member}"))
            text_add(&message, member);
        else
            text_add_bytes(&message, pattern++, 1);
    }
    error_set(err, ERR_TYPE_LOAD, "%s", text_string(&message));
    error_set_subject(err, text_string(&subject));
    text_free(&subject);
    text_free(&message);
    return false;
}

bool type_fail(const Type *type, const char *message, const char *member, Error *err)
{
    if (type_has_definition(type))
        return fail(type->module, metadata_type_name(type_image(type), type->token), message, member, err);
    Text name = {0};
    type_format_name(&name, type, NAME_NAMESPACE);
    fail(type->module, (TypeName){"", text_string(&name)}, message, member, err);
    text_free(&name);
    return false;
}

bool type_reject(const Type *type, const char *reason, Error *err)
{
    return type_fail(type, "Could not load type '{type}' from assembly '{assembly}' because {member}.", reason, err);
}

bool type_fail_method_impl(const Type *type, const char *fault, Error *err)
{
    return type_fail(type, "{member}.  Type: '{type}'.  Assembly: '{assembly}'.", fault, err);
}

bool type_fail_missing(const Module *module, const char *name_space, const char *name, Error *err)
{
    return fail(module, (TypeName){name_space, name}, "Could not load type '{type}' from assembly '{assembly}'.", NULL,
                err);
}

void module_format_name(Text *text, const Module *module)
{
    AssemblyName name = image_assembly_name(module->image, ASSEMBLY_TOKEN);
    identity_format(text, &name);
}
