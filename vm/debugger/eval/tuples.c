#include "vm/debugger/eval/tuples.h"

#include "loader/attribute.h"
#include "vm/base/path.h"

enum { MAX_FLAT_ELEMENTS = 7 };

uint32_t tuple_length(const Type *type)
{
    bool is_tuple = type && type->module == corelib && type->args &&
                    strncmp(type_name(type), "ValueTuple`", strlen("ValueTuple`")) == 0;
    return is_tuple && type->args->count <= MAX_FLAT_ELEMENTS ? type->args->count : 0;
}

Value *tuple_element(Evaluator *ev, Value *tuple, uint32_t index)
{
    return value_field_named(ev, tuple, eval_format(ev, "Item%u", index + 1));
}

Value *tuple_find_element(Evaluator *ev, Value *value, const char *name)
{
    for (uint32_t i = 0; value->element_names && i < tuple_length(value->type); i++)
        if (string_equals(value->element_names[i], name))
            return tuple_element(ev, value, i);
    return NULL;
}

static Value *read_names(Evaluator *ev, Value *value, Reader list, Bytes (*read_name)(Reader *list))
{
    uint32_t count = value && reader_left(&list) ? tuple_length(value->type) : 0;
    if (count)
        value->element_names = ARENA_ARRAY(&ev->arena, const char *, count);
    for (uint32_t i = 0; i < count; i++) {
        Bytes name = read_name(&list);
        value->element_names[i] = name.size ? arena_substring(&ev->arena, (const char *)name.data, name.size)
                                            : eval_format(ev, "Item%u", i + 1);
    }
    return value;
}

Value *tuple_name_by_attribute(Evaluator *ev, Value *value, const Module *module, Token token)
{
    if (!value || !tuple_length(value->type))
        return value;
    Token row =
        metadata_find_attribute(module->image, token, "System.Runtime.CompilerServices", "TupleElementNamesAttribute");
    Reader list = reader_of(metadata_blob(module->image, row, CUSTOM_ATTRIBUTE_VALUE));
    read_bytes(&list, sizeof(uint16_t) + sizeof(uint32_t)); /* the prolog, and the array's length */
    return read_names(ev, value, list, read_serialized_string);
}

static Bytes read_terminated(Reader *list)
{
    Bytes name = {list->next, 0};
    while (read_u8(list))
        name.size++;
    return name;
}

Value *tuple_name_by_note(Evaluator *ev, Value *value, Bytes note)
{
    return read_names(ev, value, reader_of(note), read_terminated);
}
