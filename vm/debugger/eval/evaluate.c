#include "vm/debugger/eval/evaluate.h"

#include "vm/debugger/eval/convert.h"
#include "vm/debugger/eval/members.h"
#include "vm/debugger/eval/names.h"
#include "vm/debugger/eval/number.h"
#include "vm/debugger/eval/tuples.h"
#include "vm/types/construct.h"
#include "vm/types/known.h"

/* What a part of an expression stands for. A member or an indexer is not read yet, since it may be assigned to. */
typedef struct {
    enum {
        MEANS_VALUE,     /* `value` */
        MEANS_MEMBER,    /* `member` of `value` */
        MEANS_INDEXER,   /* `value`[`args`] */
        MEANS_TYPE,      /* `type` */
        MEANS_NAMESPACE, /* `name`, or nothing at all: no list of namespaces is kept */
        MEANS_SKIPPED,   /* a ?. has met null, which ends the chain */
    } kind;
    bool is_base;
    Value *value;
    const DataMember *member;
    Arguments args;
    Type *type;
    const char *name;
} Meaning;

static Meaning resolve(Evaluator *ev, Scope *scope, const Node *node);

static Meaning means(Value *value)
{
    return (Meaning){MEANS_VALUE, .value = value};
}

/* ---- Methods of a value ---- */

static MethodList methods_of(Evaluator *ev, Type *type, const char *name)
{
    MethodList methods = {0};
    overloads_add(ev, &methods, type, name, false);
    if (type_is_interface(type)) {
        overloads_add_of_interfaces(ev, &methods, type, name);
        overloads_add(ev, &methods, known_type(KNOWN_OBJECT), name, false);
    }
    return methods;
}

/* NULL if no method takes the arguments. Sets `*has_name` if there is one of that name. */
static Value *try_method(Evaluator *ev, Value *self, const char *name, Arguments args, bool *has_name)
{
    Type *declared = self->type, *actual = value_actual(ev, self)->type;
    MethodList methods = declared ? methods_of(ev, declared, name) : (MethodList){0};
    Value *result = overloads_try_call(ev, methods, self, args);
    *has_name |= methods.count > 0;
    if (result || !actual || actual == declared)
        return result;
    methods = methods_of(ev, actual, name);
    *has_name |= methods.count > 0;
    return overloads_try_call(ev, methods, self, args);
}

static Value *call_accessor(Evaluator *ev, Value *self, const char *prefix, Arguments args)
{
    bool has_name = false;
    Value *result = try_method(ev, self, eval_format(ev, "%s_Item", prefix), args, &has_name)
                        ?: try_method(ev, self, eval_format(ev, "%s_Chars", prefix), args, &has_name);
    if (!result && has_name)
        overloads_fail(ev, "the indexer", args);
    if (!result)
        eval_fail(ev, "%s has no indexer that can be %s.", name_of_type(ev, self->type),
                  *prefix == 'g' ? "read" : "set");
    return result;
}

/* ---- Reading and writing ---- */

static Value *load(Evaluator *ev, Meaning meaning)
{
    switch (meaning.kind) {
    case MEANS_VALUE: return meaning.value;
    case MEANS_MEMBER:
        if (meaning.is_base && !meaning.member->field)
            return value_call_exactly(ev, meaning.member->getter, meaning.value, NULL);
        return member_read(ev, meaning.member, meaning.value);
    case MEANS_INDEXER: return call_accessor(ev, meaning.value, "get", meaning.args);
    case MEANS_SKIPPED: return value_null(ev);
    case MEANS_TYPE: eval_fail(ev, "%s is a type, and has no value.", name_of_type(ev, meaning.type));
    default: eval_fail(ev, "The name '%s' does not exist in the current context.", meaning.name);
    }
}

Value *evaluate_assignment(Evaluator *ev, Value *target, Value *value)
{
    if (target->is_temporary)
        eval_fail(ev, "This value cannot be assigned to.");
    value_store(target, convert_implicitly(ev, value, target->type));
    return target;
}

static Value *store(Evaluator *ev, Meaning target, Value *value)
{
    if (target.kind == MEANS_MEMBER) {
        value = convert_implicitly(ev, value, member_type(ev, target.member));
        member_write(ev, target.member, target.value, value);
        return value;
    }
    if (target.kind != MEANS_INDEXER)
        return evaluate_assignment(ev, load(ev, target), value);
    Arguments args = {ARENA_ARRAY(&ev->arena, Argument, target.args.count + 1), target.args.count + 1, NULL};
    memcpy(args.items, target.args.items, target.args.count * sizeof(Argument));
    args.items[target.args.count].value = value;
    call_accessor(ev, target.value, "set", args);
    return value;
}

Value *evaluate_indexer_assignment(Evaluator *ev, Value *owner, Value *key, Value *value)
{
    Meaning target = {MEANS_INDEXER, .value = owner, .args = arguments_of(ev, &key, 1)};
    store(ev, target, value);
    return load(ev, target);
}

static Value *assign(Evaluator *ev, Scope *scope, const Node *node)
{
    Meaning target = resolve(ev, scope, node->left);
    if (target.kind == MEANS_SKIPPED)
        return value_null(ev);
    if (node->op == OP_COUNT)
        return store(ev, target, evaluate(ev, scope, node->right));
    Value *old = value_copy_of(ev, load(ev, target));
    if (node->op == OP_COALESCE)
        return value_is_null(value_actual(ev, old)) ? store(ev, target, evaluate(ev, scope, node->right)) : old;
    Value *result = operator_apply(ev, node->op, old, evaluate(ev, scope, node->right));
    if (number_kind(old->type) && number_kind(result->type) && !kind_is_real(number_kind(result->type)))
        result = convert_explicitly(ev, result, old->type);
    result = store(ev, target, result);
    return node->is_postfix ? old : result;
}

/* ---- Names ---- */

static Type *resolve_type(Evaluator *ev, Scope *scope, const Node *node);

static const TypeList *resolve_type_arguments(Evaluator *ev, Scope *scope, const Node *node)
{
    Type **types = ARENA_ARRAY(&ev->arena, Type *, node->list.count);
    for (uint32_t i = 0; i < node->list.count; i++)
        types[i] = resolve_type(ev, scope, node->list.items[i]);
    return node->list.count ? type_list(types, node->list.count) : NULL;
}

static Meaning type_or_namespace(Type *type, const char *name)
{
    return (Meaning){type ? MEANS_TYPE : MEANS_NAMESPACE, .type = type, .name = name};
}

/* Where only a type can stand, a variable or a member does not hide one. */
static Meaning resolve_type_name(Evaluator *ev, Scope *scope, const Node *node)
{
    const TypeList *args = resolve_type_arguments(ev, scope, node);
    const Using *alias = args ? NULL : scope_find_alias(scope, node->name);
    if (alias)
        return type_or_namespace(alias->type, alias->name_space);
    return type_or_namespace(scope_find_type(ev, scope, node->name, args), node->name);
}

static Meaning resolve_inner_type(Evaluator *ev, Scope *scope, Meaning outer, const Node *node)
{
    const TypeList *args = resolve_type_arguments(ev, scope, node);
    bool is_nested = outer.kind == MEANS_TYPE;
    Type *type = is_nested ? type_find_nested(ev, outer.type, node->name, args)
                           : scope_find_type_in(ev, scope, outer.name, node->name, args);
    if (!type && is_nested)
        eval_fail(ev, "%s has no static member %s.", name_of_type(ev, outer.type), node->name);
    return type_or_namespace(type, type ? NULL : eval_format(ev, "%s.%s", outer.name, node->name));
}

static Meaning resolve_qualified_type(Evaluator *ev, Scope *scope, const Node *node)
{
    return node->kind == NODE_NAME ? resolve_type_name(ev, scope, node)
                                   : resolve_inner_type(ev, scope, resolve_qualified_type(ev, scope, node->left), node);
}

static Type *resolve_type(Evaluator *ev, Scope *scope, const Node *node)
{
    Error err;
    if (node->kind == NODE_NAME || node->kind == NODE_MEMBER) {
        Meaning meaning = resolve_qualified_type(ev, scope, node);
        if (!meaning.type)
            eval_fail(ev, "The type '%s' could not be found.", meaning.name);
        return meaning.type;
    }
    Type *inner = resolve_type(ev, scope, node->left);
    if (node->kind == NODE_NULLABLE_TYPE)
        return type_is_reference(inner) ? inner : eval_instantiate(ev, known_type(KNOWN_NULLABLE), &inner, 1);
    Type *array = node->rank == 1 ? type_vector_of(inner, &err) : type_array_of(inner, node->rank, &err);
    eval_require(ev, array, &err);
    return array;
}

/* Only a call finds the override of a virtual property, and therefore its field is not read. */
static Meaning bind_member(Evaluator *ev, DataMember *member, Value *self)
{
    bool is_virtual = member->getter && member->getter->attributes & METHOD_ATTR_VIRTUAL;
    if (is_virtual && !member->is_static && value_actual(ev, self)->type != member->owner)
        member->field = NULL;
    return (Meaning){MEANS_MEMBER, .member = member, .value = self};
}

static Value *need_self(Evaluator *ev, const Scope *scope, const char *name)
{
    if (!scope->self)
        eval_fail(ev, "'%s' needs an instance, and there is none here.", name);
    return scope->self;
}

static Meaning resolve_name(Evaluator *ev, Scope *scope, const Node *node)
{
    const char *name = node->name;
    Value *variable = string_equals(name, "this") ? need_self(ev, scope, name) : scope_find_variable(scope, name);
    if (variable)
        return means(variable);
    if (string_equals(name, "base"))
        return (Meaning){MEANS_VALUE, .is_base = true, .value = need_self(ev, scope, name)};
    for (Type *type = scope->type; type && !node->list.count; type = type_outer(ev, type)) {
        DataMember *member = members_find(ev, type, name);
        if (member && (member->is_static || (type == scope->type && scope->self)))
            return bind_member(ev, member, scope->self);
    }
    for (const Using *directive = scope->usings.items; directive < scope->usings.items + scope->usings.count;
         directive++) {
        DataMember *member = directive->type && !directive->alias ? members_find(ev, directive->type, name) : NULL;
        if (member && member->is_static)
            return bind_member(ev, member, NULL);
    }
    return resolve_type_name(ev, scope, node);
}

/* NULL if the value has none of that name. */
static DataMember *find_member_of(Evaluator *ev, const Scope *scope, Meaning owner, Value *self, const char *name)
{
    if (owner.is_base)
        return scope->type->parent ? members_find(ev, scope->type->parent, name) : NULL;
    Type *actual = value_actual(ev, self)->type;
    DataMember *member = self->type ? members_find(ev, self->type, name) : NULL;
    return member || !actual || actual == self->type ? member : members_find(ev, actual, name);
}

static Meaning resolve_member(Evaluator *ev, Scope *scope, const Node *node)
{
    Meaning owner = resolve(ev, scope, node->left);
    if (owner.kind == MEANS_SKIPPED)
        return owner;
    if (owner.kind == MEANS_TYPE || owner.kind == MEANS_NAMESPACE) {
        DataMember *member = owner.type && !node->list.count ? members_find(ev, owner.type, node->name) : NULL;
        return member && member->is_static ? bind_member(ev, member, NULL) : resolve_inner_type(ev, scope, owner, node);
    }
    Value *self = load(ev, owner);
    Value *element = tuple_find_element(ev, self, node->name);
    if (element)
        return means(element);
    DataMember *member = find_member_of(ev, scope, owner, self, node->name);
    if (!member)
        eval_fail(ev, "%s has no field or property %s.", name_of_type(ev, value_actual(ev, self)->type), node->name);
    return owner.is_base ? (Meaning){MEANS_MEMBER, true, self, .member = member} : bind_member(ev, member, self);
}

/* ---- Calls ---- */

/* There is room for one more before the first, for an extension method's `this`. */
static Arguments evaluate_arguments(Evaluator *ev, Scope *scope, NodeList nodes)
{
    Arguments args = {ARENA_ARRAY(&ev->arena, Argument, nodes.count + 1) + 1, nodes.count, NULL};
    for (uint32_t i = 0; i < nodes.count; i++) {
        const Node *node = nodes.items[i];
        if (node->kind == NODE_DECLARATION)
            args.items[i] = (Argument){NULL, true};
        else if (node->kind == NODE_REFERENCE)
            args.items[i] = (Argument){evaluate(ev, scope, node->left), true};
        else
            args.items[i].value = value_copy_of(ev, evaluate(ev, scope, node));
    }
    return args;
}

static Value *call_or_fail(Evaluator *ev, MethodList methods, const char *name, Value *self, Arguments args)
{
    Value *result = overloads_try_call(ev, methods, self, args);
    if (!result)
        overloads_fail(ev, name, args);
    return result;
}

static Value *call_delegate(Evaluator *ev, Value *callee, Arguments args)
{
    Value *actual = value_actual(ev, callee);
    if (!actual->type || !type_is_delegate(actual->type))
        eval_fail(ev, "A value of the type %s cannot be called.", name_of_type(ev, actual->type));
    return call_or_fail(ev, methods_of(ev, actual->type, "Invoke"), "the delegate", actual, args);
}

static Value *call_by_simple_name(Evaluator *ev, Scope *scope, const Node *callee, Arguments args)
{
    MethodList methods = {0};
    if (scope->self)
        overloads_add(ev, &methods, scope->type, callee->name, false);
    for (Type *type = scope->type; type; type = methods.count ? NULL : type_outer(ev, type))
        overloads_add(ev, &methods, type, callee->name, true);
    for (uint32_t i = 0; i < scope->usings.count; i++)
        if (scope->usings.items[i].type && !scope->usings.items[i].alias)
            overloads_add(ev, &methods, scope->usings.items[i].type, callee->name, true);
    if (!methods.count || scope_find_variable(scope, callee->name))
        return call_delegate(ev, evaluate(ev, scope, callee), args);
    return call_or_fail(ev, methods, callee->name, scope->self, args);
}

static Value *call_on_value(Evaluator *ev, const Scope *scope, Value *self, const char *name, Arguments args)
{
    bool has_name = false;
    Value *result = try_method(ev, self, name, args, &has_name);
    if (result)
        return result;
    DataMember *member = has_name ? NULL : find_member_of(ev, scope, means(self), self, name);
    if (member && type_is_delegate(member_type(ev, member)))
        return call_delegate(ev, load(ev, bind_member(ev, member, self)), args);

    MethodList extensions = scope_find_extensions(ev, scope, name), statics = {0};
    Arguments with_self = {args.items - 1, args.count + 1, args.type_args};
    with_self.items[0].value = self;
    if (self->type) /* a property may have the name of its type, and then stands for that too */
        overloads_add(ev, &statics, self->type, name, true);
    result = overloads_try_call(ev, extensions, NULL, with_self) ?: overloads_try_call(ev, statics, NULL, args);
    if (!result && (has_name || extensions.count))
        overloads_fail(ev, name, args);
    if (!result)
        eval_fail(ev, "%s has no method %s.", name_of_type(ev, value_actual(ev, self)->type), name);
    return result;
}

static Value *call_member(Evaluator *ev, const Scope *scope, Meaning owner, Value *self, const char *name,
                          Arguments args)
{
    if (self && !owner.is_base)
        return call_on_value(ev, scope, self, name, args);
    Type *type = self ? scope->type->parent ?: scope->type : owner.type;
    MethodList methods = {0};
    overloads_add(ev, &methods, type, name, !self);
    const DataMember *member = methods.count ? NULL : members_find(ev, type, name);
    if (member && member->is_static)
        return call_delegate(ev, member_read(ev, member, NULL), args);
    if (!methods.count)
        eval_fail(ev, "%s has no %smethod %s.", name_of_type(ev, type), self ? "" : "static ", name);
    Overload overload = overloads_choose(ev, methods, args);
    if (!overload.method)
        overloads_fail(ev, name, args);
    return value_call_exactly(ev, overload.method, self, overloads_pass(ev, overload, args));
}

static Meaning resolve_call(Evaluator *ev, Scope *scope, const Node *node)
{
    const Node *callee = node->left;
    bool has_name = callee->kind == NODE_NAME || callee->kind == NODE_MEMBER;
    Meaning owner = callee->kind == NODE_NAME ? means(NULL) : resolve(ev, scope, has_name ? callee->left : callee);
    if (owner.kind == MEANS_SKIPPED)
        return owner;
    Value *self = has_name && owner.kind == MEANS_TYPE ? NULL : load(ev, owner);
    Arguments args = evaluate_arguments(ev, scope, node->list);
    args.type_args = has_name ? resolve_type_arguments(ev, scope, callee) : NULL;
    Value *result = callee->kind == NODE_NAME ? call_by_simple_name(ev, scope, callee, args)
                    : has_name                ? call_member(ev, scope, owner, self, callee->name, args)
                                              : call_delegate(ev, self, args);
    for (uint32_t i = 0; i < args.count; i++)
        if (node->list.items[i]->kind == NODE_DECLARATION)
            scope_declare(ev, scope, node->list.items[i]->name, args.items[i].value);
    return means(result);
}

/* ---- Indexing ---- */

static int64_t to_integer(Evaluator *ev, Value *value)
{
    return number_of(convert_implicitly(ev, value, type_primitive(ELEMENT_TYPE_I8))).integer;
}

static Value *element_at(Evaluator *ev, Value *sequence, Arguments args)
{
    bool is_array = type_is_array(sequence->type);
    uint32_t length = value_length(ev, sequence), rank = is_array ? MAX(sequence->type->rank, 1) : 1, position = 0;
    if (args.count != rank)
        eval_fail(ev, "%s takes %u %s.", name_of_type(ev, sequence->type), rank, rank == 1 ? "index" : "indexes");
    for (uint32_t i = 0; i < rank; i++) {
        int64_t index = to_integer(ev, args.items[i].value);
        Dimension dimension = is_array ? value_dimension(sequence, i) : (Dimension){(int32_t)length, 0};
        if (index < dimension.lower_bound || index >= (int64_t)dimension.lower_bound + dimension.length)
            return value_element(ev, sequence, UINT32_MAX); /* fails */
        position = position * (uint32_t)dimension.length + (uint32_t)(index - dimension.lower_bound);
    }
    return value_element(ev, sequence, position);
}

static Meaning resolve_index(Evaluator *ev, Scope *scope, const Node *node)
{
    Meaning owner = resolve(ev, scope, node->left);
    if (owner.kind == MEANS_SKIPPED)
        return owner;
    Value *self = load(ev, owner), *actual = value_actual(ev, self);
    const Node *only = node->list.count == 1 ? node->list.items[0] : NULL;
    Arguments args;
    if (only && only->kind == NODE_UNARY && only->sign == '^' && actual->type) {
        Value *length = member_get(ev, self, members_find(ev, actual->type, "Length") ? "Length" : "Count");
        Value *index = operator_apply(ev, OP_SUBTRACT, length, evaluate(ev, scope, only->left));
        args = arguments_of(ev, &index, 1);
    } else {
        args = evaluate_arguments(ev, scope, node->list);
    }
    if (actual->type && type_has_elements(actual->type))
        return means(element_at(ev, actual, args));
    return (Meaning){MEANS_INDEXER, .value = self, .args = args};
}

/* ---- Making objects ---- */

static Value *make_array(Evaluator *ev, Type *element, Arguments items, int64_t length)
{
    Value *array = array_of_length(ev, element, length);
    for (uint32_t i = 0; i < items.count; i++)
        value_store(value_element(ev, array, i), convert_implicitly(ev, items.items[i].value, element));
    return array;
}

static Value *new_array(Evaluator *ev, Scope *scope, const Node *node)
{
    Type *element = node->left ? resolve_type(ev, scope, node->left) : NULL;
    int64_t length = node->right ? to_integer(ev, evaluate(ev, scope, node->right)) : node->items.count;
    Arguments items = evaluate_arguments(ev, scope, node->items);
    for (uint32_t i = 0; i < items.count && !node->left; i++) {
        Type *type = items.items[i].value->type;
        if (type && (!element || convert_type_is_implicit(ev, element, type)))
            element = type;
    }
    if (!element)
        eval_fail(ev, "The array's elements give it no type.");
    return make_array(ev, element, items, length);
}

/* In the braces, an assignment sets a member, and anything else is added to a collection. */
static Value *new_object(Evaluator *ev, Scope *scope, const Node *node)
{
    Type *type = resolve_type(ev, scope, node->left);
    Value *object = overloads_construct(ev, type, evaluate_arguments(ev, scope, node->list));
    Value *in_place = value_at(ev, object->type, object->address);
    for (uint32_t i = 0; i < node->items.count; i++) {
        Node *item = node->items.items[i];
        bool is_assignment = item->kind == NODE_ASSIGN && item->left->kind == NODE_NAME;
        DataMember *member = is_assignment ? members_find(ev, type, item->left->name) : NULL;
        if (is_assignment && !member)
            eval_fail(ev, "%s has no field or property %s.", name_of_type(ev, type), item->left->name);
        if (member)
            store(ev, bind_member(ev, member, in_place), evaluate(ev, scope, item->right));
        else
            call_on_value(ev, scope, object, "Add", evaluate_arguments(ev, scope, (NodeList){&item, 1, 1}));
    }
    return object;
}

static Value *format_string(Evaluator *ev, Scope *scope, const Node *node)
{
    Arguments holes = evaluate_arguments(ev, scope, node->list);
    Value *args[] = {node->value, make_array(ev, known_type(KNOWN_OBJECT), holes, holes.count)};
    MethodList methods = {0};
    overloads_add(ev, &methods, known_type(KNOWN_STRING), "Format", true);
    return call_or_fail(ev, methods, "Format", NULL, arguments_of(ev, args, COUNT_OF(args)));
}

/* ---- Operators ---- */

static bool matches(Evaluator *ev, Scope *scope, Value *subject, const Node *pattern)
{
    if (pattern->kind == NODE_UNARY && pattern->sign == '!')
        return !matches(ev, scope, subject, pattern->left);
    if (pattern->kind == NODE_BINARY && (pattern->op == OP_AND_ALSO || pattern->op == OP_OR_ELSE)) {
        bool first = matches(ev, scope, subject, pattern->left);
        return first == (pattern->op == OP_OR_ELSE) ? first : matches(ev, scope, subject, pattern->right);
    }
    if (pattern->kind == NODE_DECLARATION) {
        Type *type = resolve_type(ev, scope, pattern->left);
        bool is_instance = value_is_instance(ev, subject, type);
        scope_declare(ev, scope, pattern->name,
                      is_instance ? convert_explicitly(ev, subject, type) : value_new(ev, type));
        return is_instance;
    }
    bool is_relation = pattern->kind == NODE_RELATION;
    Meaning meaning = pattern->kind == NODE_NAME ? resolve_type_name(ev, scope, pattern) : means(NULL);
    if (!meaning.type)
        meaning = resolve(ev, scope, is_relation ? pattern->right : pattern);
    if (meaning.kind == MEANS_TYPE)
        return value_is_instance(ev, subject, meaning.type);
    Value *constant = load(ev, meaning);
    /* A constant that is compared with an object must be of that object's own type. */
    if (value_is_reference(subject) && !value_is_null(constant) && !value_is_instance(ev, subject, constant->type))
        return false;
    return convert_to_bool(ev, operator_apply(ev, is_relation ? pattern->op : OP_EQUAL, subject, constant));
}

static Value *evaluate_binary(Evaluator *ev, Scope *scope, const Node *node)
{
    Value *left = value_copy_of(ev, evaluate(ev, scope, node->left));
    if (node->op == OP_COALESCE)
        return value_is_null(value_actual(ev, left)) ? evaluate(ev, scope, node->right)
               : value_is_reference(left)            ? left
                                                     : value_actual(ev, left);
    if (node->op != OP_AND_ALSO && node->op != OP_OR_ELSE)
        return operator_apply(ev, node->op, left, evaluate(ev, scope, node->right));
    bool first = convert_to_bool(ev, left);
    return value_of_bool(ev, first == (node->op == OP_OR_ELSE) ? first
                                                               : convert_to_bool(ev, evaluate(ev, scope, node->right)));
}

static Value *evaluate_unary(Evaluator *ev, Scope *scope, const Node *node)
{
    if (node->sign == '*' || node->sign == '^')
        eval_fail(ev,
                  node->sign == '*' ? "Pointers are not followed." : "^ is supported only as the whole of an index.");
    return operator_apply_unary(ev, node->sign, evaluate(ev, scope, node->left));
}

static Value *evaluate_as(Evaluator *ev, Scope *scope, const Node *node)
{
    Value *value = evaluate(ev, scope, node->left);
    Type *type = resolve_type(ev, scope, node->right);
    if (!type_is_reference(type) && !type_is_nullable(type))
        eval_fail(ev, "`as` needs a type that can be null, and %s cannot.", name_of_type(ev, type));
    return value_is_instance(ev, value, type) ? convert_explicitly(ev, value, type) : value_new(ev, type);
}

static Value *evaluate_on_type(Evaluator *ev, Scope *scope, const Node *node)
{
    Error err;
    Type *type = resolve_type(ev, scope, node->left);
    if (node->kind != NODE_TYPEOF) {
        Value *zeros = value_new(ev, type);
        return node->kind == NODE_DEFAULT ? zeros : value_of_int(ev, (int32_t)type->value_size);
    }
    Object *object = type_object(type, &err);
    eval_require(ev, object, &err);
    return value_of_object(ev, object);
}

/* ---- The walk ---- */

static Meaning resolve(Evaluator *ev, Scope *scope, const Node *node)
{
    switch (node->kind) {
    case NODE_NAME: return resolve_name(ev, scope, node);
    case NODE_MEMBER: return resolve_member(ev, scope, node);
    case NODE_CALL: return resolve_call(ev, scope, node);
    case NODE_INDEX: return resolve_index(ev, scope, node);
    case NODE_ARRAY_TYPE:
    case NODE_NULLABLE_TYPE: return type_or_namespace(resolve_type(ev, scope, node), NULL);
    case NODE_UNLESS_NULL: {
        Value *value = evaluate(ev, scope, node->left), *actual = value_actual(ev, value);
        return value_is_null(actual) ? (Meaning){.kind = MEANS_SKIPPED}
                                     : means(value_is_reference(value) ? value : actual);
    }
    default: return means(evaluate(ev, scope, node));
    }
}

Value *evaluate(Evaluator *ev, Scope *scope, const Node *node)
{
    switch (node->kind) {
    case NODE_LITERAL: return node->value;
    case NODE_FORMAT: return format_string(ev, scope, node);
    case NODE_GROUP: return evaluate(ev, scope, node->left);
    case NODE_UNARY: return evaluate_unary(ev, scope, node);
    case NODE_BINARY: return evaluate_binary(ev, scope, node);
    case NODE_CONDITIONAL:
        return evaluate(ev, scope, convert_to_bool(ev, evaluate(ev, scope, node->left)) ? node->right : node->third);
    case NODE_ASSIGN: return assign(ev, scope, node);
    case NODE_CAST: {
        Type *type = resolve_type(ev, scope, node->right);
        return convert_explicitly(ev, evaluate(ev, scope, node->left), type);
    }
    case NODE_AS: return evaluate_as(ev, scope, node);
    case NODE_IS: return value_of_bool(ev, matches(ev, scope, evaluate(ev, scope, node->left), node->right));
    case NODE_TYPEOF:
    case NODE_DEFAULT:
    case NODE_SIZEOF: return evaluate_on_type(ev, scope, node);
    case NODE_NEW: return new_object(ev, scope, node);
    case NODE_NEW_ARRAY: return new_array(ev, scope, node);
    case NODE_RELATION:
    case NODE_DECLARATION:
    case NODE_REFERENCE: UNREACHABLE(); /* only patterns and arguments have these */
    default: return load(ev, resolve(ev, scope, node));
    }
}

Value *evaluate_text(Evaluator *ev, Scope *scope, const char *text)
{
    const Node *node = syntax_parse(ev, &text);
    syntax_expect_end(ev, text);
    return evaluate(ev, scope, node);
}
