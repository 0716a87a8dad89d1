#include "vm/debugger/eval/value.h"

#include "vm/debugger/eval/names.h"
#include "vm/debugger/eval/number.h"
#include "vm/runtime/exception.h"
#include "vm/types/construct.h"
#include "vm/types/known.h"

static void load(Evaluator *ev, Type *type)
{
    Error err;
    eval_require(ev, type_load_value(type, &err), &err);
}

static _Noreturn void fail_on_null(Evaluator *ev)
{
    eval_fail(ev, "System.NullReferenceException: the value is null.");
}

static void *allocated(Evaluator *ev, void *object)
{
    if (!object)
        eval_fail_with_pending(ev);
    return object;
}

/* ---- Making values ---- */

Value *value_at(Evaluator *ev, Type *type, void *address)
{
    bool is_byref = type->element_type == ELEMENT_TYPE_BYREF;
    Value *value = ARENA_NEW(&ev->arena, Value);
    *value = (Value){.type = is_byref ? type->element : type, .address = is_byref ? *(void **)address : address};
    if (!value->address)
        fail_on_null(ev);
    eval_add_root(ev, &value->address, 1, true);
    load(ev, value->type);
    return value;
}

Value *value_new(Evaluator *ev, Type *type)
{
    load(ev, type);
    uint8_t *memory = arena_alloc(&ev->arena, type->value_size + 2 * VECTOR_BYTES);
    memory = (uint8_t *)align_up((uintptr_t)memory, VECTOR_BYTES);
    if (type->storage == STORAGE_REF || type->storage == STORAGE_BYREF)
        eval_add_root(ev, memory, 1, type->storage == STORAGE_BYREF);
    const ValueMap *map = type->storage == STORAGE_STRUCT ? type->value_map : NULL;
    for (uint32_t i = 0; map && i < map->count; i++)
        eval_add_root(ev, memory + map->runs[i].offset, map->runs[i].words, map->runs[i].byref);
    Value *value = ARENA_NEW(&ev->arena, Value);
    *value = (Value){.type = type, .address = memory, .is_temporary = true};
    return value;
}

Value *value_null(Evaluator *ev)
{
    Value *value = value_new(ev, known_type(KNOWN_OBJECT));
    value->type = NULL;
    return value;
}

Value *value_of_object(Evaluator *ev, Object *object)
{
    Value *value = value_null(ev); /* does not collect */
    *(Object **)value->address = object;
    if (object)
        value->type = type_is_value_type(object_type(object)) ? known_type(KNOWN_OBJECT) : object_type(object);
    return value;
}

Value *value_of_bool(Evaluator *ev, bool truth)
{
    return number_to_value(ev, (Number){.kind = ELEMENT_TYPE_BOOLEAN, .integer = truth});
}

Value *value_of_int(Evaluator *ev, int32_t number)
{
    return number_to_value(ev, (Number){.kind = ELEMENT_TYPE_I4, .integer = number});
}

Value *value_of_text(Evaluator *ev, const char *text)
{
    return value_of_object(ev, allocated(ev, string_from_utf8(text)));
}

Value *value_of_units(Evaluator *ev, const void *utf16, size_t count)
{
    String *string = allocated(ev, string_new(count));
    if (count)
        memcpy(string->chars, utf16, count * sizeof(uint16_t));
    return value_of_object(ev, &string->header);
}

Value *value_of_constant(Evaluator *ev, Type *type, ElementType kind, Bytes bytes)
{
    if (kind == ELEMENT_TYPE_STRING)
        return value_of_units(ev, bytes.data, bytes.size / sizeof(uint16_t));
    Value *value = value_new(ev, type);
    if (kind >= ELEMENT_TYPE_BOOLEAN && kind <= ELEMENT_TYPE_R8 && number_kind(type) && bytes.size)
        memcpy(value->address, bytes.data, MIN(bytes.size, type->value_size));
    value->is_constant = true;
    return value;
}

Value *value_copy_of(Evaluator *ev, const Value *value)
{
    Value *copy = value->type ? value_new(ev, value->type) : value_null(ev);
    value_store(copy, value);
    copy->is_constant = value->is_constant;
    return copy;
}

void value_store(Value *to, const Value *from)
{
    if (value_is_reference(to))
        gc_store(to->address, value_object(from));
    else if (to->address != from->address)
        value_copy(to->type, to->address, from->address);
}

Value *value_actual(Evaluator *ev, Value *value)
{
    if (value_is_null(value))
        return value;
    if (value_is_reference(value)) {
        Object *object = value_object(value);
        Type *type = object_type(object);
        if (type_is_value_type(type))
            return value_at(ev, type, object_data(object));
        return type == value->type ? value : value_of_object(ev, object);
    }
    if (!type_is_nullable(value->type))
        return value;
    Error err;
    Field *field = field_find(value->type, "value", &err);
    eval_require(ev, field, &err);
    return *(bool *)value->address ? value_field(ev, value, field) : value_null(ev);
}

Value *value_boxed(Evaluator *ev, Value *value)
{
    if (value_is_reference(value))
        return value;
    if (type_is_byref_like(value->type) || !type_is_value_type(value->type))
        eval_fail(ev, "A %s cannot be boxed.", name_of_type(ev, value->type));
    Value *actual = value_actual(ev, value);
    if (value_is_null(actual))
        return actual;
    Value *box = value_of_object(ev, allocated(ev, object_new(actual->type)));
    value_copy(actual->type, object_data(value_object(box)), actual->address);
    return box;
}

/* ---- Fields and elements ---- */

static Value *static_field(Evaluator *ev, Field *field)
{
    Error err;
    if (field->attributes & FIELD_ATTR_LITERAL) {
        const Image *image = field->owner->module->image;
        Token constant = metadata_find(image, field->token, LIST_CONSTANT);
        return value_of_constant(ev, field->type, (uint8_t)metadata_value(image, constant, CONSTANT_TYPE),
                                 metadata_blob(image, constant, CONSTANT_VALUE));
    }
    if (type_is_open(field->owner))
        eval_fail(ev, "%s needs its type arguments.", name_of_type(ev, field->owner));
    eval_initialize_type(ev, field->owner);
    if (field->thread_static) {
        const ThreadStaticBlock *block = type_thread_statics(field->owner, &err);
        eval_require(ev, block, &err);
        return value_at(ev, field->type, (uint8_t *)helper_thread_statics(block) + field->offset);
    }
    void *address = field_static_address(field, &err);
    eval_require(ev, address, &err);
    Value *value = value_at(ev, field->type, address);
    /* Optimized code may have taken a readonly static for a constant, and an image's data is not writable. */
    value->is_temporary = field->attributes & (FIELD_ATTR_INIT_ONLY | FIELD_ATTR_HAS_RVA);
    return value;
}

Value *value_field(Evaluator *ev, const Value *owner, Field *field)
{
    Error err;
    eval_require(ev, field_load(field, &err), &err);
    if (field->attributes & FIELD_ATTR_STATIC)
        return static_field(ev, field);
    if (value_is_null(owner))
        fail_on_null(ev);
    bool is_object = value_is_reference(owner);
    Value *value =
        value_at(ev, field->type, (uint8_t *)(is_object ? value_object(owner) : owner->address) + field->offset);
    value->is_temporary = !is_object && owner->is_temporary && field->type->element_type != ELEMENT_TYPE_BYREF;
    return value;
}

Value *value_field_named(Evaluator *ev, Value *owner, const char *name)
{
    Value *actual = owner ? value_actual(ev, owner) : NULL;
    if (!actual || value_is_null(actual) || !actual->type->token)
        return NULL;
    Error err;
    Field *field = field_find(actual->type, name, &err);
    eval_require(ev, field || err.kind != ERR_PENDING, &err);
    return field ? value_field(ev, actual, field) : NULL;
}

bool type_has_elements(const Type *type)
{
    return type_is_array(type) || type->definition == known_type(KNOWN_SPAN) ||
           type->definition == known_type(KNOWN_READ_ONLY_SPAN);
}

uint32_t value_length(Evaluator *ev, Value *sequence)
{
    if (value_is_null(sequence))
        fail_on_null(ev);
    if (value_is_reference(sequence))
        return ((Array *)value_object(sequence))->length;
    return *(uint32_t *)value_field_named(ev, sequence, "_length")->address;
}

Value *value_element(Evaluator *ev, Value *sequence, uint32_t index)
{
    if (index >= value_length(ev, sequence))
        eval_fail(ev, "System.IndexOutOfRangeException: the index is outside the bounds.");
    if (value_is_reference(sequence)) {
        Array *array = (Array *)value_object(sequence);
        Type *element = object_type(&array->header)->element;
        return value_at(ev, element, (uint8_t *)array_data(array) + (size_t)index * element->value_size);
    }
    Value *element = value_field_named(ev, sequence, "_reference");
    element->address = (uint8_t *)element->address + (size_t)index * element->type->value_size;
    element->is_temporary = sequence->type->definition != known_type(KNOWN_SPAN);
    return element;
}

Dimension value_dimension(const Value *array, uint32_t index)
{
    const Array *object = (Array *)value_object(array);
    const Type *type = object_type(&object->header);
    const int32_t *bounds = (const int32_t *)object->data;
    if (type->element_type == ELEMENT_TYPE_SZARRAY)
        return (Dimension){(int32_t)object->length, 0};
    return (Dimension){bounds[index], bounds[type->rank + index]};
}

/* ---- Calls ---- */

const Signature *eval_signature(Evaluator *ev, Method *method)
{
    Error err;
    const Signature *signature = method_signature(method, &err);
    eval_require(ev, signature, &err);
    return signature;
}

/* A struct's own method gets the struct's address, and any other an object. */
static Value *as_receiver(Evaluator *ev, const Method *method, Value *self)
{
    if (self->type == method->owner && !value_is_reference(self))
        return self;
    Value *actual = value_actual(ev, self);
    if (value_is_null(actual))
        fail_on_null(ev);
    return type_is_value_type(method->owner) ? actual : value_boxed(ev, self);
}

Value *value_call_exactly(Evaluator *ev, Method *method, Value *self, Value *const *args)
{
    const Signature *signature = eval_signature(ev, method);
    if (method->attributes & METHOD_ATTR_ABSTRACT || type_is_open(method->owner))
        eval_fail(ev, "%s is abstract, or lacks type arguments.", name_of_method(ev, method));
    Error err;
    eval_require(ev, type_prepare(method->owner, &err), &err);
    Value *receiver = signature->has_this ? as_receiver(ev, method, self) : NULL;
    Value *result = value_new(ev, signature->result);
    void **addresses = ARENA_ARRAY(&ev->arena, void *, signature->param_count + 1), **next = addresses;
    if (receiver)
        *next++ = value_is_reference(receiver) ? receiver->address : &receiver->address;
    for (uint32_t i = 0; i < signature->param_count; i++)
        *next++ = signature->params[i]->element_type == ELEMENT_TYPE_BYREF ? &args[i]->address : args[i]->address;
    eval_call_guarded(ev, method, addresses, result->address);
    return result->type->element_type == ELEMENT_TYPE_BYREF ? value_at(ev, result->type, result->address) : result;
}

Value *value_call(Evaluator *ev, Method *method, Value *self, Value *const *args)
{
    bool is_virtual = (method->attributes & (METHOD_ATTR_VIRTUAL | METHOD_ATTR_STATIC)) == METHOD_ATTR_VIRTUAL;
    if (is_virtual && !type_is_value_type(method->owner)) {
        Value *actual = value_actual(ev, self);
        if (value_is_null(actual))
            fail_on_null(ev);
        Error err;
        Method *target = type_prepare(actual->type, &err) ? method_dispatch(actual->type, method, &err) : NULL;
        eval_require(ev, target, &err);
        method = method_unboxed(target);
    }
    return value_call_exactly(ev, method, self, args);
}

char *value_string_text(Evaluator *ev, const String *string)
{
    Text text = {0};
    string_to_text(&text, string);
    return eval_keep_text(ev, &text);
}

char *value_to_string(Evaluator *ev, Value *value)
{
    Value *text = value_actual(ev, value);
    if (!value_is_null(text) && text->type != known_type(KNOWN_STRING))
        text = value_call(ev, CORELIB_METHOD("System", "Object", "ToString", 0), text, NULL);
    return value_is_null(text) ? "" : value_string_text(ev, (String *)value_object(text));
}

/* ---- Types ---- */

bool type_is_named(const Type *type, const char *name_space, const char *name)
{
    return type && type->module == corelib && string_equals(type_name(type), name) &&
           string_equals(type_namespace(type), name_space);
}

bool eval_can_cast(Evaluator *ev, Type *from, Type *to)
{
    Error err;
    CastResult result = type_can_cast(from, to, &err);
    eval_require(ev, result != CAST_FAILED, &err);
    return result == CAST_YES;
}

Type *eval_find_instantiation(Evaluator *ev, Type *type, const Type *definition)
{
    Error err;
    const TypeList *interfaces;
    if (!type->token && !type_is_array(type))
        return NULL;
    eval_require(ev, type_lay_out(type, &err) && type_interfaces(type, &interfaces, &err), &err);
    for (Type *ancestor = type; ancestor; ancestor = ancestor->parent)
        if (ancestor->definition == definition)
            return ancestor;
    for (uint32_t i = 0; interfaces && i < interfaces->count; i++)
        if (interfaces->items[i]->definition == definition)
            return interfaces->items[i];
    return NULL;
}

Type *eval_instantiate(Evaluator *ev, Type *definition, Type *const *args, uint32_t count)
{
    if (count != (definition->args ? definition->args->count : 0))
        eval_fail(ev, "%s does not take %u type arguments.", name_of_type(ev, definition), count);
    if (!count)
        return definition;
    Error err;
    Type *type = type_instantiate(definition, type_list(args, count), &err);
    eval_require(ev, type, &err);
    return type;
}
