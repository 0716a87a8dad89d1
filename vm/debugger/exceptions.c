#include "vm/debugger/exceptions.h"

#include <stdlib.h>

#include "loader/json.h"
#include "vm/debugger/async.h"
#include "vm/debugger/eval/members.h"
#include "vm/debugger/eval/names.h"
#include "vm/debugger/modules.h"
#include "vm/debugger/session.h"
#include "vm/debugger/stepping.h"
#include "vm/types/async.h"
#include "vm/types/construct.h"

typedef enum { FILTER_ALL, FILTER_USER_UNHANDLED, FILTER_COUNT } Filter;

static const char filter_names[FILTER_COUNT][16] = {"all", "user-unhandled"};

/* For each filter that is on, the classes that it is for: a list of names, or ! and a list of those that it is not for.
 * An empty list is for all. Under the session's lock. */
static char *conditions[FILTER_COUNT];

/* ---- Filters ---- */

void exceptions_clear(void)
{
    for (Filter filter = 0; filter < FILTER_COUNT; filter++) {
        free(conditions[filter]);
        conditions[filter] = NULL;
    }
}

static json_t *turn_on(const char *name, const char *condition)
{
    Filter filter = 0;
    while (filter < FILTER_COUNT && !(name && string_equals(name, filter_names[filter])))
        filter++;
    if (filter == FILTER_COUNT)
        return json_pack("{sb ss}", "verified", false, "message", "The filters are 'all' and 'user-unhandled'.");
    free(conditions[filter]);
    conditions[filter] = checked_strdup(condition ?: "");
    return json_pack("{sb}", "verified", true);
}

json_t *exceptions_set_filters(const json_t *request)
{
    const json_t *names = dap_argument(request, "filters"), *conditional = dap_argument(request, "filterOptions");
    json_t *list = json_array();
    lock_acquire(&session.lock);
    exceptions_clear();
    for (size_t i = 0; i < json_array_size(names); i++)
        json_array_append_new(list, turn_on(json_string_value(json_array_get(names, i)), NULL));
    for (size_t i = 0; i < json_array_size(conditional); i++) {
        const json_t *option = json_array_get(conditional, i);
        json_array_append_new(list,
                              turn_on(json_member_string(option, "filterId"), json_member_string(option, "condition")));
    }
    lock_release(&session.lock);
    return dap_response(request, json_pack("{so}", "breakpoints", list));
}

/* With or without its namespace. A class stands for those that derive from it too. */
static bool has_name(Evaluator *ev, const Type *type, const char *name, size_t length)
{
    for (; type; type = type->parent) {
        const char *full = name_of_type(ev, type), *tail = full + strlen(full) - MIN(length, strlen(full));
        if (strncmp(tail, name, length) == 0 && strlen(tail) == length && (tail == full || tail[-1] == '.'))
            return true;
    }
    return false;
}

static bool filter_matches(Evaluator *ev, Filter filter, const Type *type)
{
    lock_acquire(&session.lock);
    const char *list = conditions[filter] ? eval_format(ev, "%s", conditions[filter]) : NULL;
    lock_release(&session.lock);
    if (!list)
        return false;
    bool excludes = list[strspn(list, " ")] == '!', is_empty = true, is_listed = false;
    for (size_t length; list += strspn(list, "!, "), (length = strcspn(list, ", ")); list += length) {
        is_empty = false;
        is_listed |= has_name(ev, type, list, length);
    }
    return is_empty || is_listed != excludes;
}

/* ---- Deciding ---- */

/* An exception that leaves an async method is caught only to be passed on, to whoever awaits that. A method that nobody
 * awaits yet gets the benefit of the doubt. */
static bool is_passed_to_library(Evaluator *ev, StackFrames stack, const StackFrame *left, const Type *type)
{
    if (has_name(ev, type, "OperationCanceledException", strlen("OperationCanceledException")))
        return false;
    if (async_has_waited(ev, left))
        return async_is_awaited(ev, left) && !async_own_caller(ev, left);
    for (const StackFrame *caller = left + 1; caller < stack.items + stack.count; caller++)
        if (method_is_users_own(caller->method))
            return false;
    return true;
}

/* The protocol's name for the reason to stop, or NULL. */
static const char *choose_break_mode(Evaluator *ev, const ExceptionRoute *route, const Type *type)
{
    if (route->is_unhandled)
        return "unhandled";
    bool wants_all = !route->is_onward && filter_matches(ev, FILTER_ALL, type);
    bool wants_user_unhandled = route->catch_frame && filter_matches(ev, FILTER_USER_UNHANDLED, type);
    if (!wants_all && !wants_user_unhandled)
        return NULL;
    StackFrames stack = frames_list_own(ev);
    const StackFrame *last_own = NULL; /* of the frames that the exception reaches */
    for (uint32_t i = 0; i < stack.count && (!route->catch_frame || stack.items[i].address <= route->catch_frame); i++)
        last_own = method_is_users_own(stack.items[i].method) ? &stack.items[i] : last_own;
    if (wants_all && (last_own || !session.just_my_code))
        return "always";
    if (!wants_user_unhandled || !last_own)
        return NULL;
    bool catches = last_own->address == route->catch_frame;
    bool leaves_async = catches ? route->is_outermost_clause && async_is_move_next(last_own->method)
                                : method_is_runtime_async(last_own->method);
    return (leaves_async ? is_passed_to_library(ev, stack, last_own, type) : !catches) ? "userUnhandled" : NULL;
}

static void decide(Evaluator *ev, void *data)
{
    const ExceptionRoute *route = data;
    Value *exception = value_of_object(ev, *route->exception);
    const char *mode = choose_break_mode(ev, route, exception->type);
    if (!mode) {
        step_note_exception(ev, route->catch_frame);
        return;
    }
    const Value *field = value_field_named(ev, exception, "_message");
    const char *message = field && field->type == type_primitive(ELEMENT_TYPE_STRING) && !value_is_null(field)
                              ? value_string_text(ev, (String *)value_object(field))
                              : NULL;
    stop_here(&(StopCause){
        .reason = "exception",
        .description = route->is_unhandled             ? "Unhandled exception"
                       : string_equals(mode, "always") ? "Exception thrown"
                                                       : "Exception not handled in user code",
        .text = eval_format(ev, "%s%s%s", name_of_type(ev, exception->type), message ? ": " : "", message ?: ""),
        .exception = route->exception,
        .break_mode = mode});
    step_note_exception(ev, route->catch_frame);
}

void exceptions_consider(const ExceptionRoute *route)
{
    if (session.is_connected && !eval_is_running_code())
        stop_consider(decide, (void *)route);
}

/* ---- Describing ---- */

typedef struct {
    Value *exception;
    const char *name, *text;
} Reading;

static void read_text(Evaluator *ev, void *data)
{
    Reading *reading = data;
    reading->text = value_to_string(ev, member_get(ev, reading->exception, reading->name));
}

static json_t *property_text(Evaluator *ev, Value *exception, const char *name)
{
    Reading reading = {exception, name, NULL};
    return dap_string(eval_attempt(ev, read_text, &reading) ? reading.text : ev->error);
}

static void add_details(Evaluator *ev, json_t *details, Value *exception, const char *expression, uint32_t depth)
{
    enum { MAX_INNER_EXCEPTIONS = 16 };
    json_object_set_new(details, "typeName", dap_string(type_name(exception->type)));
    json_object_set_new(details, "fullTypeName", dap_string(name_of_type(ev, exception->type)));
    json_object_set_new(details, "evaluateName", dap_string(expression));
    json_object_set_new(details, "message", property_text(ev, exception, "Message"));
    json_object_set_new(details, "stackTrace", property_text(ev, exception, "StackTrace"));
    Value *inner = member_get(ev, exception, "InnerException");
    if (value_is_null(inner) || depth == MAX_INNER_EXCEPTIONS)
        return;
    json_t *inner_details = json_object();
    json_object_set_new(details, "innerException", json_pack("[o]", inner_details));
    add_details(ev, inner_details, value_actual(ev, inner), eval_format(ev, "%s.InnerException", expression),
                depth + 1);
}

void exceptions_describe(Evaluator *ev, const StopCause *cause, json_t *body)
{
    json_t *details = json_object();
    json_object_set_new(body, "details", details);
    add_details(ev, details, value_of_object(ev, *cause->exception), "$exception", 0);
    json_object_set(body, "exceptionId", json_object_get(details, "fullTypeName"));
    json_object_set(body, "description", json_object_get(details, "message"));
    json_object_set_new(body, "breakMode", json_string(cause->break_mode));
}
