#include "vm/debugger/eval/members.h"

#include "loader/signature.h"
#include "vm/base/path.h"
#include "vm/debugger/eval/names.h"
#include "vm/debugger/eval/tuples.h"

Bytes debugger_attribute(const Module *module, Token token, const char *name)
{
    enum { PROLOG_BYTES = 2 };
    Token row = metadata_find_attribute(module->image, token, "System.Diagnostics", name);
    Bytes blob = metadata_blob(module->image, row, CUSTOM_ATTRIBUTE_VALUE);
    return blob.size > PROLOG_BYTES ? (Bytes){blob.data + PROLOG_BYTES, blob.size - PROLOG_BYTES} : (Bytes){0};
}

typedef struct {
    Evaluator *ev;
    const char *wanted; /* NULL for all */
    DataMembers found;
} Search;

static bool is_wanted(const Search *search, const char *name)
{
    if (search->wanted ? !string_equals(name, search->wanted) : *name == '<')
        return false;
    for (uint32_t i = 0; i < search->found.count; i++)
        if (string_equals(search->found.items[i].name, name))
            return false;
    return true;
}

/* A primary constructor's parameter that the methods use is kept in the field <NAME>P. */
static const char *source_name(Evaluator *ev, const Field *field)
{
    const char *name = field_name(field);
    size_t length = strlen(name);
    bool is_parameter = *name == '<' && length > 3 && string_equals(name + length - 2, ">P");
    return is_parameter ? arena_substring(&ev->arena, name + 1, length - 3) : name;
}

/* Reading that field runs no code. */
static Field *find_backing_field(Evaluator *ev, const DataMember *property)
{
    Type *owner = property->owner;
    if (!metadata_find_attribute(owner->module->image, property->getter->token, "System.Runtime.CompilerServices",
                                 "CompilerGeneratedAttribute"))
        return NULL;
    Error ignored;
    Field *field = field_find(owner, eval_format(ev, "<%s>k__BackingField", property->name), &ignored);
    eval_require(ev, field || ignored.kind != ERR_PENDING, &ignored);
    return field && field->owner == owner ? field : NULL;
}

static void add_property(Search *search, Type *owner, Token token)
{
    const Image *image = owner->module->image;
    DataMember member = {.name = metadata_string(image, token, PROPERTY_NAME), .owner = owner, .token = token};
    Reader signature = reader_of(metadata_blob(image, token, PROPERTY_SIGNATURE));
    if (!is_wanted(search, member.name) || signature_read_head(&signature).param_count)
        return;
    TokenList accessors = metadata_list(image, token, LIST_SEMANTICS);
    for (uint32_t i = 0; i < accessors.count; i++) {
        Token row = token_list_at(accessors, i), method = metadata_token(image, row, METHOD_SEMANTICS_METHOD);
        uint32_t role = metadata_value(image, row, METHOD_SEMANTICS_FLAGS);
        if ((role == SEMANTICS_GETTER || role == SEMANTICS_SETTER) && metadata_has(image, method))
            *(role == SEMANTICS_GETTER ? &member.getter : &member.setter) = method_get(owner, method, NULL);
    }
    if (!member.getter)
        return;
    member.is_static = member.getter->attributes & METHOD_ATTR_STATIC;
    member.is_public = (member.getter->attributes & ACCESS_MASK) == ACCESS_PUBLIC;
    member.field = find_backing_field(search->ev, &member);
    VECTOR_PUSH(&search->ev->arena, search->found, member);
}

static void add_declared(Search *search, Type *owner)
{
    Error err;
    Field *fields;
    uint32_t count;
    if (token_table(owner->token) != TABLE_TYPE_DEF)
        return;
    TokenList properties = metadata_list(owner->module->image, owner->token, LIST_PROPERTIES);
    for (uint32_t i = 0; i < properties.count; i++)
        add_property(search, owner, token_list_at(properties, i));
    eval_require(search->ev, type_fields(owner, &fields, &count, &err), &err);
    for (Field *field = fields; field < fields + count; field++) {
        const char *name = source_name(search->ev, field);
        if (is_wanted(search, name))
            VECTOR_PUSH(&search->ev->arena, search->found,
                        (DataMember){name, owner, field->token, field->attributes & FIELD_ATTR_STATIC,
                                     (field->attributes & ACCESS_MASK) == ACCESS_PUBLIC, .field = field});
    }
}

static void add_with_bases(Search *search, Type *type)
{
    Error err;
    eval_require(search->ev, type_lay_out(type, &err), &err);
    for (; type && !(search->wanted && search->found.count); type = type->parent)
        add_declared(search, type);
}

DataMembers members_list(Evaluator *ev, Type *type)
{
    Search search = {.ev = ev};
    add_with_bases(&search, type);
    return search.found;
}

DataMember *members_find(Evaluator *ev, Type *type, const char *name)
{
    if (!type->token && !type_is_array(type))
        return NULL;
    Search search = {.ev = ev, .wanted = name};
    add_with_bases(&search, type);
    Error err;
    const TypeList *interfaces = NULL;
    if (!search.found.count)
        eval_require(ev, type_interfaces(type, &interfaces, &err), &err);
    for (uint32_t i = 0; interfaces && i < interfaces->count && !search.found.count; i++)
        add_declared(&search, interfaces->items[i]);
    return search.found.count ? search.found.items : NULL;
}

Type *member_type(Evaluator *ev, const DataMember *member)
{
    Error err;
    if (member->field)
        eval_require(ev, field_load(member->field, &err), &err);
    Type *type = member->field ? member->field->type : eval_signature(ev, member->getter)->result;
    return type->element_type == ELEMENT_TYPE_BYREF ? type->element : type;
}

/* A struct's field is read from the struct, whether or not `self` has it in a box. */
static Value *holder(Evaluator *ev, const DataMember *member, Value *self)
{
    return member->is_static || self->type == member->owner ? self : value_actual(ev, self);
}

Value *member_read(Evaluator *ev, const DataMember *member, Value *self)
{
    Value *value = member->field ? value_field(ev, holder(ev, member, self), member->field)
                                 : value_call(ev, member->getter, self, NULL);
    return tuple_name_by_attribute(ev, value, member->owner->module, member->token);
}

void member_write(Evaluator *ev, const DataMember *member, Value *self, Value *value)
{
    if (!member->is_static && !value_is_reference(self) && self->is_temporary)
        eval_fail(ev, "%s cannot be set, since it belongs to a copy of a struct.", member->name);
    if (member->setter) {
        value_call(ev, member->setter, self, &value);
        return;
    }
    Value *place = member_read(ev, member, self);
    if (place->is_temporary)
        eval_fail(ev, "%s is read-only.", member->name);
    value_store(place, value);
}

Value *member_get(Evaluator *ev, Value *self, const char *name)
{
    Value *actual = value_actual(ev, self);
    const DataMember *member = actual->type ? members_find(ev, actual->type, name) : NULL;
    if (!member)
        eval_fail(ev, "%s has no field or property %s.", name_of_type(ev, actual->type), name);
    return member_read(ev, member, actual);
}
