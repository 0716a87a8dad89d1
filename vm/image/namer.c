#include "vm/image/namer.h"

#include "vm/base/zone.h"
#include "vm/types/construct.h"

enum { FAILED = UINT32_MAX };

void namer_free(Namer *namer)
{
    builder_free(&namer->builder);
    address_map_free(&namer->numbers);
}

typedef uint32_t Speller(Namer *namer, const void *thing);

/* `none` is the number that stands for failure. */
static uint32_t remembering(Namer *namer, const void *thing, Speller *spell, uint32_t none)
{
    if (is_in_zone(thing))
        return spell(namer, thing);
    uint32_t known = *address_map_at(&namer->numbers, thing);
    if (known)
        return known == FAILED ? none : known - 1;
    uint32_t number = spell(namer, thing);
    *address_map_at(&namer->numbers, thing) = number == none ? FAILED : number + 1;
    return number;
}

static uint32_t spell_module(Namer *namer, const void *module)
{
    return ((const Module *)module)->dynamic ? NO_MODULE : namer->add_module(namer, module);
}

uint32_t namer_module(Namer *namer, const Module *module)
{
    return remembering(namer, module, spell_module, NO_MODULE);
}

/* An entity of one type and perhaps a list of others. */
static uint32_t compose(Namer *namer, EntityKind kind, const Type *type, Type *const *items, uint32_t count, uint32_t c)
{
    uint32_t a = namer_type(namer, type), list = 0;
    while (a && count) {
        uint32_t item = namer_type(namer, items[--count]);
        if (!item)
            return 0;
        list = builder_add_entity(&namer->builder, (Entity){ENTITY_LIST, item, list, 0});
    }
    return a ? builder_add_entity(&namer->builder, (Entity){kind, a, list, c}) : 0;
}

static uint32_t spell_type(Namer *namer, const void *thing)
{
    const Type *type = thing;
    switch (type->element_type) {
    case ELEMENT_TYPE_SZARRAY: return compose(namer, ENTITY_VECTOR, type->element, NULL, 0, 0);
    case ELEMENT_TYPE_ARRAY: return compose(namer, ENTITY_ARRAY, type->element, NULL, 0, type->rank);
    case ELEMENT_TYPE_PTR: return compose(namer, ENTITY_POINTER, type->element, NULL, 0, 0);
    case ELEMENT_TYPE_BYREF: return compose(namer, ENTITY_BYREF, type->element, NULL, 0, 0);
    case ELEMENT_TYPE_FNPTR:
        return compose(namer, ENTITY_FUNCTION_POINTER, type->function->result, type->function->params,
                       type->function->param_count, type->function->convention);
    default: break;
    }
    if (token_table(type->token) != TABLE_TYPE_DEF)
        return 0;
    if (type->definition != type)
        return compose(namer, ENTITY_INSTANTIATION, type->definition, type->args->items, type->args->count, 0);
    /* The native layout of a struct borrows the token of another type. */
    uint32_t module = type_peek(type->module, type->token) == type ? namer_module(namer, type->module) : NO_MODULE;
    return module == NO_MODULE ? 0
                               : builder_add_entity(&namer->builder, (Entity){ENTITY_TYPE_DEF, module, type->token, 0});
}

uint32_t namer_type(Namer *namer, const Type *type)
{
    return remembering(namer, type, spell_type, 0);
}

/* Methods and fields are seldom named twice, and the builder would find them again. */
uint32_t namer_method(Namer *namer, const Method *method)
{
    if (method->kind == METHOD_ARRAY)
        return compose(namer, ENTITY_ARRAY_METHOD, method->owner, NULL, 0,
                       (uint32_t)method->signature->param_count << 8 | method->slot);
    const TypeList *args = method->args;
    return method->kind == METHOD_DEFINED ? compose(namer, ENTITY_METHOD, method->owner, args ? args->items : NULL,
                                                    args ? args->count : 0, aot_method_number(method))
                                          : 0;
}

uint32_t namer_field(Namer *namer, const Field *field)
{
    return compose(namer, ENTITY_FIELD, field->owner, NULL, 0, field->token);
}
