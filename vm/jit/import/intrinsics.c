/* vm/jit/import/intrinsics.c - finds a method's expansion, once, and notes it in the descriptor. */
#include "vm/jit/import/intrinsics.h"
#include "vm/jit/import/calls.h"
#include "vm/jit/import/tokens.h"

enum { NOT_LOOKED_UP, NOT_INTRINSIC, FIRST_TABLE = INTRINSIC_MAX_ROWS };

Type *intrinsic_type_argument(Expansion *x, uint32_t index)
{
    Type *type = x->method->args->items[index];
    import_require(x->im, type_load_value(type, x->im->err));
    return type;
}

bool intrinsic_constant(Expansion *x)
{
    return expand_to_int(x, (int32_t)x->variant);
}

static const IntrinsicTable *const tables[] = {&memory_intrinsics, &number_intrinsics,    &type_intrinsics,
                                               &vector_intrinsics, &processor_intrinsics, &net11_intrinsics};

static uint32_t look_up(const Method *method)
{
    if (method->kind != METHOD_DEFINED || method->owner->module != corelib)
        return NOT_INTRINSIC;
    const char *type = type_name(method->owner), *name = method_name(method);
    if (intrinsic_is_processor_class(method->owner))
        type = ANY_PROCESSOR_CLASS;
    else if (strncmp(type_namespace(method->owner), "System", strlen("System")) != 0)
        return NOT_INTRINSIC; /* a nested type may have any name */
    for (uint32_t t = 0; t < COUNT_OF(tables); t++) {
        const char *last_type = NULL;
        bool matches = false;
        for (uint32_t i = 0; i < tables[t]->count; i++) {
            const Intrinsic *row = &tables[t]->rows[i];
            if (row->type != last_type)
                matches = row->type[0] == type[0] && string_equals(row->type, type);
            last_type = row->type;
            if (matches && (!row->name || string_equals(row->name, name)))
                return FIRST_TABLE * (t + 1) + i;
        }
    }
    return NOT_INTRINSIC;
}

static const Intrinsic *find(Method *method)
{
    uint32_t number = atomic_load_explicit(&method->intrinsic, memory_order_relaxed);
    if (number == NOT_LOOKED_UP) {
        number = look_up(method);
        atomic_store_explicit(&method->intrinsic, (uint16_t)number, memory_order_relaxed);
    }
    return number == NOT_INTRINSIC ? NULL : &tables[number / FIRST_TABLE - 1]->rows[number % FIRST_TABLE];
}

bool intrinsic_replaces_body(Method *method)
{
    const Intrinsic *row = find(method);
    return row && row->flags & INTRINSIC_NO_IL;
}

bool intrinsic_is_missing(Method *method)
{
    const Intrinsic *row = find(method);
    return !row || (!row->name && intrinsic_is_processor_class(method->owner) && intrinsic_lacks_instruction(method));
}

bool intrinsic_expand(Importer *im, Method *method, Value *args, Value *result)
{
    const Intrinsic *row = find(method);
    if (!row || (row->flags & INTRINSIC_OVERRIDDEN && im->cil.op != CIL_CALLVIRT))
        return false;
    Expansion x = {im, method, import_method_signature(im, method), args, row->variant, {0}};
    if (!(row->flags & INTRINSIC_TAKES_DEFERRED))
        calls_coerce(im, x.signature, args);
    bool tail = im->prefix.tail, is_own_call = im->own_call.is_open;
    im->prefix.tail = im->own_call.is_open = false;
    bool expanded = row->expand(&x);
    im->prefix.tail = tail;
    im->own_call.is_open = is_own_call;
    *result = x.result;
    return expanded;
}
