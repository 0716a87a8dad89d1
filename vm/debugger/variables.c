#include "vm/debugger/variables.h"

#include <stdlib.h>
#include <strings.h>

#include "vm/binder/assembly.h"
#include "vm/debugger/eval/convert.h"
#include "vm/debugger/eval/evaluate.h"
#include "vm/debugger/eval/members.h"
#include "vm/debugger/eval/names.h"
#include "vm/debugger/eval/number.h"
#include "vm/debugger/eval/tuples.h"
#include "vm/types/known.h"

/* A client that asks for no page gets at most this many elements, or as many ranges of them. */
enum { PAGE_ELEMENTS = 1000 };

typedef enum {
    OF_SCOPE,
    OF_VALUE, /* through its DebuggerTypeProxy, if it has one */
    OF_RAW_VALUE,
    OF_NON_PUBLIC, /* a library's private members, which the two before leave out */
    OF_STATICS,
    OF_RESULTS, /* what enumerating it gives */
    OF_RANGE,   /* some of another container's elements */
} ContainerKind;

typedef struct {
    const char *name;
    Value *value;             /* or the owner of `member` */
    const DataMember *member; /* may be NULL */
    ContainerKind group;      /* if not 0, the child stands for another view of `value` */
    bool has_expression;
} Child;

typedef struct Container {
    ContainerKind kind;
    Scope *scope;
    Value *value; /* by its run-time type */
    const char *expression;
    uint32_t first, count; /* of its elements */
    /* Once it has been opened. */
    uint32_t version;
    VECTOR(Child) children;
    Value *elements; /* an array or a span, or NULL */
} Container;

/* One server comes after another. */
static int32_t next_reference = 1;

void variables_begin(Variables *variables, Evaluator *ev)
{
    next_reference = next_reference > INT32_MAX / 2 ? 1 : next_reference;
    *variables = (Variables){.ev = ev, .first_reference = next_reference, .version = 1};
}

void variables_note_change(Variables *variables)
{
    variables->version++;
}

static int32_t add_container(Variables *variables, Container container)
{
    Arena *arena = &variables->ev->arena;
    Container *kept = memcpy(ARENA_NEW(arena, Container), &container, sizeof container);
    VECTOR_PUSH(arena, variables->containers, kept);
    return next_reference++;
}

int32_t variables_of_scope(Variables *variables, Scope *scope)
{
    return add_container(variables, (Container){OF_SCOPE, .scope = scope});
}

/* ---- Opening a container ---- */

typedef enum { BROWSE_NEVER, BROWSE_COLLAPSED = 2, BROWSE_ROOT_HIDDEN } Browsable;

static Browsable browsable(const DataMember *member)
{
    Bytes state = debugger_attribute(member->owner->module, member->token, "DebuggerBrowsableAttribute");
    return state.size ? (Browsable)state.data[0] : BROWSE_COLLAPSED;
}

static void add_group(Evaluator *ev, Container *container, const char *name, ContainerKind group)
{
    VECTOR_PUSH(&ev->arena, container->children, (Child){name, container->value, .group = group});
}

static int compare_children(const void *a, const void *b)
{
    return strcasecmp(((const Child *)a)->name, ((const Child *)b)->name);
}

/* Which view of its own value shows a member. */
static ContainerKind view_of(const DataMember *member)
{
    if (member->is_static)
        return OF_STATICS;
    bool is_wanted = member->is_public || module_pdb(member->owner->module) || browsable(member) == BROWSE_ROOT_HIDDEN;
    return is_wanted ? OF_RAW_VALUE : OF_NON_PUBLIC;
}

typedef struct {
    Container *container;
    Value *owner;
    const DataMember *member;
} HiddenRoot;

static uint32_t add_members(Evaluator *ev, Container *container, Value *owner, ContainerKind view);

/* The member's children take its place. */
static void open_hidden_root(Evaluator *ev, void *data)
{
    const HiddenRoot *root = data;
    Value *value = value_actual(ev, member_read(ev, root->member, root->owner));
    if (value_is_null(value) || ev->display_depth > 2)
        return;
    Type *proxy = type_has_elements(value->type) ? NULL : display_proxy_type(ev, value->type);
    ev->display_depth++;
    if (type_has_elements(value->type))
        root->container->elements = value;
    else if (proxy)
        add_members(ev, root->container, overloads_construct(ev, proxy, arguments_of(ev, &value, 1)), OF_VALUE);
    else
        add_members(ev, root->container, value, OF_RAW_VALUE);
    ev->display_depth--;
}

/* Those of one view; for OF_VALUE, a proxy's public ones. Returns a bit for each other view that has members. */
static uint32_t add_members(Evaluator *ev, Container *container, Value *owner, ContainerKind view)
{
    uint32_t other_views = 0;
    DataMembers members = members_list(ev, owner->type);
    for (const DataMember *member = members.items; member < members.items + members.count; member++) {
        bool is_shown = view == OF_VALUE ? member->is_public && !member->is_static : view_of(member) == view;
        if (browsable(member) == BROWSE_NEVER || string_equals(member->name, "EqualityContract"))
            continue;
        other_views |= is_shown ? 0 : 1u << view_of(member);
        bool has_expression = owner == container->value && !strchr(member->name, '.');
        if (is_shown && (browsable(member) != BROWSE_ROOT_HIDDEN ||
                         !eval_attempt(ev, open_hidden_root, &(HiddenRoot){container, owner, member})))
            VECTOR_PUSH(&ev->arena, container->children,
                        (Child){member->name, owner, member, .has_expression = has_expression});
    }
    if (container->children.count)
        qsort(container->children.items, container->children.count, sizeof(Child), compare_children);
    return other_views;
}

static void open_proxy(Evaluator *ev, void *data)
{
    Container *container = data;
    Type *proxy = display_proxy_type(ev, container->value->type);
    if (!proxy)
        return;
    add_members(ev, container, overloads_construct(ev, proxy, arguments_of(ev, &container->value, 1)), OF_VALUE);
    add_group(ev, container, "Raw View", OF_RAW_VALUE);
}

static Type *enumerable_type(void)
{
    return CORELIB_TYPE("System.Collections", "IEnumerable");
}

static void open_value(Evaluator *ev, Container *container)
{
    if (type_has_elements(container->value->type)) {
        container->elements = container->value;
        return;
    }
    if (container->kind == OF_VALUE && container->value->element_names) {
        for (uint32_t i = 0; i < tuple_length(container->value->type); i++)
            VECTOR_PUSH(&ev->arena, container->children,
                        (Child){container->value->element_names[i], tuple_element(ev, container->value, i),
                                .has_expression = true});
        return;
    }
    if (container->kind == OF_VALUE && eval_attempt(ev, open_proxy, container) && container->children.count)
        return;
    uint32_t other_views = add_members(ev, container, container->value, OF_RAW_VALUE);
    if (other_views >> OF_STATICS & 1)
        add_group(ev, container, "Static members", OF_STATICS);
    if (other_views >> OF_NON_PUBLIC & 1)
        add_group(ev, container, "Non-Public members", OF_NON_PUBLIC);
    if (container->kind == OF_VALUE && !container->elements &&
        value_is_instance(ev, container->value, enumerable_type()))
        add_group(ev, container, "Results View", OF_RESULTS);
}

/* The sequence may have no end. */
static void open_results(Evaluator *ev, Container *container)
{
    Type *enumerator_type = CORELIB_TYPE("System.Collections", "IEnumerator"),
         *disposable = CORELIB_TYPE("System", "IDisposable");
    Value *enumerator = value_call(ev, corelib_method(enumerable_type(), "GetEnumerator", 0), container->value, NULL);
    container->elements = array_of_length(ev, known_type(KNOWN_OBJECT), PAGE_ELEMENTS);
    uint32_t count = 0;
    for (; count < PAGE_ELEMENTS &&
           convert_to_bool(ev, value_call(ev, corelib_method(enumerator_type, "MoveNext", 0), enumerator, NULL));
         count++)
        value_store(value_element(ev, container->elements, count),
                    value_call(ev, corelib_method(enumerator_type, "get_Current", 0), enumerator, NULL));
    container->count = count;
    if (count == PAGE_ELEMENTS)
        VECTOR_PUSH(&ev->arena, container->children,
                    (Child){"...", .value = value_of_text(ev, "The rest was not enumerated.")});
    if (value_is_instance(ev, enumerator, disposable))
        value_call(ev, corelib_method(disposable, "Dispose", 0), enumerator, NULL);
}

static void open_scope(Evaluator *ev, Container *container)
{
    const Scope *scope = container->scope;
    if (scope->self)
        VECTOR_PUSH(&ev->arena, container->children, (Child){"this", scope->self, .has_expression = true});
    for (const NamedValue *variable = scope->variables.items;
         variable < scope->variables.items + scope->variables.count; variable++)
        VECTOR_PUSH(&ev->arena, container->children, (Child){variable->name, variable->value, .has_expression = true});
    /* A static method has no `this` to open for them. */
    DataMembers members = scope->type && !scope->self ? members_list(ev, scope->type) : (DataMembers){0};
    for (uint32_t i = 0; i < members.count && !container->value; i++)
        if (members.items[i].is_static && module_pdb(members.items[i].owner->module))
            container->value = value_new(ev, scope->type);
    if (container->value)
        add_group(ev, container, "Static members", OF_STATICS);
}

static Container *open_container(Variables *variables, int32_t reference)
{
    Evaluator *ev = variables->ev;
    uint32_t index = (uint32_t)reference - (uint32_t)variables->first_reference;
    if (index >= variables->containers.count)
        eval_fail(ev, "'variablesReference' names nothing at this stop.");
    Container *container = variables->containers.items[index];
    if (container->version == variables->version || container->kind == OF_RANGE)
        return container;
    container->children.count = container->count = 0;
    container->elements = NULL;
    switch (container->kind) {
    case OF_SCOPE: open_scope(ev, container); break;
    case OF_VALUE:
    case OF_RAW_VALUE: open_value(ev, container); break;
    case OF_RESULTS: open_results(ev, container); break;
    default: add_members(ev, container, container->value, container->kind); break;
    }
    if (container->elements && container->kind != OF_RESULTS)
        container->count = value_length(ev, container->elements);
    container->version = variables->version;
    return container;
}

/* ---- Describing ---- */

static bool has_children(Evaluator *ev, Value *actual)
{
    Type *type = actual->type;
    if (value_is_null(actual) || number_kind(type) || type->element_type == ELEMENT_TYPE_VOID)
        return false;
    if (type_has_elements(type))
        return value_length(ev, actual);
    return type->token && type != known_type(KNOWN_STRING) && !type_is_named(type, "System", "Decimal");
}

typedef struct {
    Value *collection;
    int32_t count;
} Counting;

/* A proxy copies its collection, which is too much work for one that may never be opened. */
static void count_through_proxy(Evaluator *ev, void *data)
{
    Counting *counting = data;
    Type *proxy = display_proxy_type(ev, counting->collection->type);
    DataMembers members = proxy ? members_list(ev, proxy) : (DataMembers){0};
    for (const DataMember *member = members.items; member < members.items + members.count; member++)
        if (browsable(member) == BROWSE_ROOT_HIDDEN && type_is_array(member_type(ev, member)))
            counting->count = (int32_t)number_of(convert_implicitly(ev, member_get(ev, counting->collection, "Count"),
                                                                    corelib_type("System", "Int32")))
                                  .integer;
}

static char *type_text(Evaluator *ev, const Value *value, const Value *actual)
{
    bool differs = value->type != actual->type && !value_is_null(actual) && value_is_reference(value);
    char *declared = name_of_type(ev, value->type);
    return differs ? eval_format(ev, "%s {%s}", declared, name_of_type(ev, actual->type)) : declared;
}

void variables_describe(Variables *variables, json_t *description, const char *key, Scope *scope, Value *value,
                        const char *expression, DisplayFormat format)
{
    Evaluator *ev = variables->ev;
    Value *actual = value_actual(ev, value);
    json_object_set_new(description, key, dap_string(display_value(ev, value, format)));
    json_object_set_new(description, "type", dap_string(type_text(ev, value, actual)));
    int32_t reference = 0;
    if (has_children(ev, actual)) {
        /* The variable may be given another object while this one is open. */
        Value *opened = value_is_reference(actual) ? value_copy_of(ev, actual) : actual;
        reference = add_container(
            variables, (Container){format.is_raw ? OF_RAW_VALUE : OF_VALUE, scope, opened, .expression = expression});
        Counting counting = {actual, type_has_elements(actual->type) ? (int32_t)value_length(ev, actual) : 0};
        if (!counting.count && !format.is_raw && eval_attempt(ev, count_through_proxy, &counting) && counting.count > 0)
            json_object_set_new(description, "namedVariables", json_integer(1));
        if (counting.count > 0)
            json_object_set_new(description, "indexedVariables", json_integer(counting.count));
    }
    json_object_set_new(description, "variablesReference", json_integer(reference));
}

/* ---- Children ---- */

/* Its name is "[2]" or "[1, 0]", unless it is a dictionary's entry. A proxy's array is a copy, which must not be set.
 */
static Child element_child(Evaluator *ev, const Container *container, uint32_t index)
{
    Value *elements = container->elements, *value = value_element(ev, elements, index);
    bool is_own = elements == container->value;
    const char *name = is_own ? NULL : display_name(ev, value), *indexes = "";
    value->is_temporary |= !is_own;
    if (name)
        return (Child){name, .value = value};
    for (uint32_t rank = type_is_array(elements->type) ? MAX(elements->type->rank, 1) : 1; rank--;) {
        Dimension dimension =
            type_is_array(elements->type) ? value_dimension(elements, rank) : (Dimension){INT32_MAX, 0};
        indexes = eval_format(ev, "%d%s%s", dimension.lower_bound + (int32_t)(index % (uint32_t)dimension.length),
                              *indexes ? ", " : "", indexes);
        index /= (uint32_t)dimension.length;
    }
    bool is_list = is_own || eval_find_instantiation(ev, container->value->type,
                                                     CORELIB_TYPE("System.Collections.Generic", "IList`1"));
    return (Child){eval_format(ev, "[%s]", indexes), value, .has_expression = is_list};
}

static const char *child_expression(Evaluator *ev, const Container *container, const Child *child)
{
    if (!child->has_expression)
        return NULL;
    if (container->kind == OF_SCOPE)
        return child->name;
    const char *owner =
        container->kind == OF_STATICS ? name_of_type(ev, container->value->type) : container->expression;
    return owner ? eval_format(ev, "%s%s%s", owner, *child->name == '[' ? "" : ".", child->name) : NULL;
}

typedef struct {
    Variables *variables;
    const Container *container;
    Child child;
    DisplayFormat format;
    json_t *description;
} Describing;

static void describe_child(Evaluator *ev, void *data)
{
    const Describing *job = data;
    const Child *child = &job->child;
    const char *expression = child_expression(ev, job->container, child);
    if (expression)
        json_object_set_new(job->description, "evaluateName", dap_string(expression));
    Value *value = child->member ? member_read(ev, child->member, child->value) : child->value;
    variables_describe(job->variables, job->description, "value", job->container->scope, value, expression,
                       job->format);
}

static json_t *add_entry(json_t *list, const char *name, const char *text, int32_t reference)
{
    json_t *entry =
        json_pack("{so ss si}", "name", dap_string(name), "value", text, "variablesReference", (int)reference);
    json_array_append_new(list, entry);
    return entry;
}

/* What a property throws takes the place of its value. */
static void list_child(Variables *variables, const Container *container, Child child, DisplayFormat format,
                       json_t *list)
{
    Evaluator *ev = variables->ev;
    if (child.group) {
        int32_t reference = add_container(
            variables, (Container){child.group, container->scope, child.value, .expression = container->expression});
        json_t *entry = add_entry(list, child.name,
                                  child.group == OF_RESULTS ? "Opening this enumerates the sequence." : "", reference);
        json_object_set_new(entry, "presentationHint", json_pack("{ss}", "kind", "virtual"));
        return;
    }
    json_t *entry = add_entry(list, child.name, "", 0);
    if (eval_attempt(ev, describe_child, &(Describing){variables, container, child, format, entry}))
        return;
    json_object_set_new(entry, "value", dap_string(eval_format(ev, "<%s>", ev->error)));
    if (ev->exception)
        json_object_set_new(
            entry, "variablesReference",
            json_integer(add_container(variables, (Container){OF_VALUE, container->scope, .value = ev->exception})));
}

static void list_ranges(Variables *variables, const Container *container, uint32_t first, uint32_t end, json_t *list)
{
    uint32_t size = PAGE_ELEMENTS;
    while ((end - first) / size > PAGE_ELEMENTS)
        size *= PAGE_ELEMENTS;
    for (; first < end; first += size) {
        Container range = {OF_RANGE,
                           container->scope,
                           container->value,
                           container->expression,
                           first,
                           MIN(size, end - first),
                           .elements = container->elements};
        add_entry(list, eval_format(variables->ev, "[%u..%u]", first, first + range.count - 1), "",
                  add_container(variables, range));
    }
}

void variables_list(Variables *variables, int32_t reference, Page page, DisplayFormat format, json_t *list)
{
    const Container *container = open_container(variables, reference);
    bool pages_elements = page.has_indexed && (container->elements || !page.has_named);
    uint32_t total = pages_elements ? container->count : container->children.count;
    uint32_t first = MIN(page.start, total), end = first + MIN(page.count ? page.count : total, total - first);
    if (pages_elements && end - first > (page.count ? 100 * PAGE_ELEMENTS : PAGE_ELEMENTS))
        list_ranges(variables, container, container->first + first, container->first + end, list);
    else
        for (uint32_t i = first; i < end; i++)
            list_child(variables, container,
                       pages_elements ? element_child(variables->ev, container, container->first + i)
                                      : container->children.items[i],
                       format, list);
    for (uint32_t i = 0; pages_elements && page.has_named && end == total && i < container->children.count; i++)
        list_child(variables, container, container->children.items[i], format, list);
}

/* ---- Setting ---- */

/* An element of a proxy's is set through the collection's indexer. */
static Value *set_element(Evaluator *ev, const Container *container, const char *name, Value *value)
{
    uint32_t named = (uint32_t)strtoul(name + (*name == '['), NULL, 10) - container->first; /* most often right */
    for (uint32_t i = 0; i < container->count; i++) {
        uint32_t index = container->first + (named < container->count ? (named + i) % container->count : i);
        Child child = element_child(ev, container, index);
        if (!string_equals(child.name, name))
            continue;
        if (container->elements == container->value || container->kind == OF_RESULTS)
            return evaluate_assignment(ev, child.value, value);
        if (!child.has_expression && !display_name(ev, child.value))
            eval_fail(ev, "The elements of %s cannot be set.", name_of_type(ev, container->value->type));
        Value *key = child.has_expression ? value_of_int(ev, (int32_t)index) : member_get(ev, child.value, "Key");
        return evaluate_indexer_assignment(ev, container->value, key, value);
    }
    eval_fail(ev, "There is no variable %s here.", name);
}

Value *variables_set(Variables *variables, int32_t reference, const char *name, const char *text)
{
    Evaluator *ev = variables->ev;
    const Container *container = open_container(variables, reference);
    variables_note_change(variables);
    Value *value = evaluate_text(ev, container->scope ?: &(Scope){0}, text);
    for (const Child *child = container->children.items; child < container->children.items + container->children.count;
         child++) {
        if (child->group || !string_equals(child->name, name))
            continue;
        if (!child->member)
            return evaluate_assignment(ev, child->value, value);
        member_write(ev, child->member, child->value, convert_implicitly(ev, value, member_type(ev, child->member)));
        return member_read(ev, child->member, child->value);
    }
    return set_element(ev, container, name, value);
}
