#include "vm/diag/inspect/peek.h"

#include "gc/walk.h"

static Field *declared_fields(const Type *type, uint32_t *count)
{
    Field *fields = NULL;
    Error err;
    if (!type->token || !type_fields((Type *)type, &fields, count, &err))
        *count = 0;
    return fields;
}

const Field *peek_field(const Type *type, const char *name)
{
    for (uint32_t count; type; type = type->parent) {
        const Field *fields = declared_fields(type, &count);
        for (uint32_t i = 0; i < count; i++)
            if (!(fields[i].attributes & FIELD_ATTR_STATIC) && string_equals(field_name(&fields[i]), name))
                return &fields[i];
    }
    return NULL;
}

const Field *peek_field_at(const Type *type, uint32_t offset)
{
    const Field *best = NULL;
    for (uint32_t count; type; type = type->parent) {
        const Field *fields = declared_fields(type, &count);
        for (uint32_t i = 0; i < count; i++)
            if (!(fields[i].attributes & FIELD_ATTR_STATIC) && fields[i].offset <= offset &&
                (!best || fields[i].offset > best->offset))
                best = &fields[i];
    }
    return best;
}

Object *peek_reference(const Object *object, const char *name)
{
    const Field *field = peek_field(object_type(object), name);
    return field ? OBJECT_FIELD(Object *, object, field) : NULL;
}

int32_t peek_int32(const Object *object, const char *name)
{
    const Field *field = peek_field(object_type(object), name);
    return field ? OBJECT_FIELD(int32_t, object, field) : 0;
}

const Type *peek_base(const Type *type, const char *name_space, const char *name)
{
    while (type && !(string_equals(type_name(type), name) && string_equals(type_namespace(type), name_space)))
        type = type->parent;
    return type;
}

bool is_methods_continuation(const Type *type)
{
    return type->parent && type->parent->token == type->token && type->module == corelib &&
           string_equals(type_name(type), "Continuation");
}

typedef struct {
    RootVisitor base;
    void (*visit)(void *context, Object *object);
    void *context;
} FrameVisitor;

static void visit_variable(RootVisitor *base, void **slot, RootKind kind)
{
    const FrameVisitor *visitor = (const FrameVisitor *)base;
    Object *object = gc_walk_target(slot, kind);
    if (object)
        visitor->visit(visitor->context, object);
}

void peek_frame(const Frame *frame, void (*visit)(void *context, Object *object), void *context)
{
    FrameVisitor visitor = {{visit_variable}, visit, context};
    code_visit_roots(frame->code, frame->site, (uint8_t *)frame->link, frame->regs, &visitor.base);
}

void add_field_name(Text *text, const Field *field)
{
    const char *name = field_name(field), *suffix = strstr(name, ">k__BackingField");
    if (*name == '<' && suffix)
        text_add_bytes(text, name + 1, (size_t)(suffix - name - 1));
    else
        text_add(text, name);
}
