#include "vm/debugger/breakpoints.h"

#include <ctype.h>
#include <stdlib.h>

#include "loader/json.h"
#include "vm/base/path.h"
#include "vm/debugger/attach.h"
#include "vm/debugger/eval/convert.h"
#include "vm/debugger/eval/display.h"
#include "vm/debugger/eval/evaluate.h"
#include "vm/debugger/locations.h"
#include "vm/debugger/session.h"

/* Which hits stop: a bare number is that one hit. */
typedef struct {
    enum { HITS_ALL, HITS_FROM, HITS_UP_TO, HITS_ABOVE, HITS_BELOW, HITS_MULTIPLE, HITS_EXACTLY, HITS_INVALID } test;
    uint64_t number;
} HitCondition;

typedef struct Breakpoint {
    struct Breakpoint *next;
    int32_t id;
    char *path;       /* NULL for a function's */
    json_t *given;    /* as in the request */
    json_t *reported; /* as the client last heard of it */
    HitCondition hit_condition;
    uint64_t hit_count;
    LocationSearch search;
} Breakpoint;

static Breakpoint *breakpoints;

/* A member that is blank counts as absent. */
static const char *given_text(const Breakpoint *breakpoint, const char *name)
{
    const char *text = json_member_string(breakpoint->given, name);
    return text && text[strspn(text, " \t")] ? text : NULL;
}

/* ---- Hit counts ---- */

static HitCondition parse_hit_condition(const char *text)
{
    static const char signs[][3] = {[HITS_FROM] = ">=", [HITS_UP_TO] = "<=",   [HITS_ABOVE] = ">",
                                    [HITS_BELOW] = "<", [HITS_MULTIPLE] = "%", [HITS_EXACTLY] = ""};
    if (!text)
        return (HitCondition){HITS_ALL, 0};
    text += strspn(text, " ");
    HitCondition condition = {HITS_FROM, 0};
    while (strncmp(text, signs[condition.test], strlen(signs[condition.test])) != 0)
        condition.test++;
    text += strlen(signs[condition.test]);
    text += strspn(text, condition.test == HITS_EXACTLY ? "= " : " ");
    char *end;
    condition.number = strtoull(text, &end, 10);
    if (!isdigit((uint8_t)*text) || end[strspn(end, " ")] || (condition.test == HITS_MULTIPLE && !condition.number))
        condition.test = HITS_INVALID;
    return condition;
}

static bool hit_stops(HitCondition condition, uint64_t count)
{
    switch (condition.test) {
    case HITS_FROM: return count >= condition.number;
    case HITS_UP_TO: return count <= condition.number;
    case HITS_ABOVE: return count > condition.number;
    case HITS_BELOW: return count < condition.number;
    case HITS_MULTIPLE: return count % condition.number == 0;
    case HITS_EXACTLY: return count == condition.number;
    default: return true;
    }
}

/* ---- Binding ---- */

static void bind_in(Breakpoint *breakpoint, Module *module)
{
    if (module == corelib || !module_pdb(module) || breakpoint->hit_condition.test == HITS_INVALID)
        return;
    int64_t line = (int64_t)dap_int(breakpoint->given, "line", 0) + session.line_bias;
    int64_t column = (int64_t)dap_int(breakpoint->given, "column", -1) + session.column_bias;
    if (breakpoint->path)
        locations_find_line(&breakpoint->search, module, breakpoint->path, (uint32_t)line, (uint32_t)MAX(column, 0));
    else
        locations_find_function(&breakpoint->search, module, given_text(breakpoint, "name"));
}

/* Adds nothing if the breakpoint is in force. */
static void explain(Text *text, const Breakpoint *breakpoint)
{
    const LocationSearch *search = &breakpoint->search;
    if (breakpoint->hit_condition.test == HITS_INVALID) {
        text_add(text, "A hit count is a number, perhaps after one of ==, >, >=, <, <= and %.");
    } else if (search->found.count) {
        if (attach_awaits_call(search->found.items->module, search->found.items->method))
            text_add(text,
                     "This method was running when the debugger attached, or is inlined in one that was. It cannot "
                     "stop until that has returned. Start the program with `clivm --debug` to stop in it at any time.");
    } else if (search->miss == MISS_NOT_OWN_CODE) {
        text_add(text, "The method is marked DebuggerHidden, DebuggerStepThrough or DebuggerNonUserCode.");
    } else if (search->miss == MISS_OPTIMIZED) {
        text_add(text, "This is in an optimized library. Build that in the Debug configuration, or start again with "
                       "justMyCode false.");
    } else if (search->miss == MISS_NO_CODE) {
        text_add(text, breakpoint->path ? "There is no code at or after this line." : "The method has no source.");
    } else if (search->miss == MISS_OTHER_FOLDER) {
        text_format(text,
                    "No assembly so far was built from this file, but one was from %s. If that is the same, map its "
                    "folder with sourceFileMap.",
                    search->other_path);
    } else {
        text_format(text, "No assembly so far has symbols for this %s.", breakpoint->path ? "file" : "method");
        modules_explain_symbols(text);
    }
}

static json_t *describe(const Breakpoint *breakpoint)
{
    Text message = {0}, path = {0};
    explain(&message, breakpoint);
    json_t *description = json_pack("{si sb so*}", "id", (int)breakpoint->id, "verified", !message.length, "message",
                                    message.length ? dap_string(message.data) : NULL);
    const Location *first = breakpoint->search.found.count ? breakpoint->search.found.items : NULL;
    if (first) {
        modules_source_path(&path, module_pdb(first->module), first->point.start.document);
        json_object_set_new(description, "source",
                            json_pack("{so}", "path", dap_string(breakpoint->path ?: text_string(&path))));
        json_object_set_new(description, "line", json_integer((int64_t)first->point.start.line - session.line_bias));
        if (json_object_get(breakpoint->given, "column"))
            json_object_set_new(description, "column",
                                json_integer((int64_t)first->point.start.column - session.column_bias));
    } else if (breakpoint->path) {
        json_object_set(description, "line", json_object_get(breakpoint->given, "line"));
    }
    text_free(&message);
    text_free(&path);
    return description;
}

void breakpoints_report_changes(void)
{
    for (Breakpoint *breakpoint = breakpoints; breakpoint; breakpoint = breakpoint->next) {
        json_t *description = describe(breakpoint);
        if (!json_equal(description, breakpoint->reported))
            session_send(dap_event("breakpoint", json_pack("{ss sO}", "reason", "changed", "breakpoint", description)));
        json_decref(breakpoint->reported);
        breakpoint->reported = description;
    }
}

void breakpoints_bind(Module *module)
{
    for (Breakpoint *breakpoint = breakpoints; breakpoint; breakpoint = breakpoint->next)
        bind_in(breakpoint, module);
    breakpoints_report_changes();
    points_arm_all();
}

/* ---- Setting ---- */

static void free_list(Breakpoint *list)
{
    for (Breakpoint *next; list; list = next) {
        next = list->next;
        json_decref(list->given);
        json_decref(list->reported);
        arena_free(&list->search.arena);
        free(list->path);
        free(list);
    }
}

void breakpoints_clear(void)
{
    free_list(breakpoints);
    breakpoints = NULL;
}

/* Takes those of one file, or all the functions', off the list. */
static Breakpoint *take_group(const char *path)
{
    Breakpoint *group = NULL;
    for (Breakpoint **link = &breakpoints, *breakpoint; (breakpoint = *link);) {
        if (path && breakpoint->path ? string_equals(path, breakpoint->path) : path == breakpoint->path) {
            *link = breakpoint->next;
            breakpoint->next = group;
            group = breakpoint;
        } else {
            link = &breakpoint->next;
        }
    }
    return group;
}

/* One that the client sends again unchanged keeps its id and its count. */
static Breakpoint *renew(Breakpoint **old, const char *path, const json_t *given)
{
    static int32_t last_id;
    while (*old && !json_equal((*old)->given, given))
        old = &(*old)->next;
    Breakpoint *breakpoint = *old;
    if (breakpoint) {
        *old = breakpoint->next;
        return breakpoint;
    }
    breakpoint = checked_malloc(sizeof *breakpoint);
    *breakpoint =
        (Breakpoint){.id = ++last_id, .path = path ? checked_strdup(path) : NULL, .given = json_deep_copy(given)};
    breakpoint->hit_condition = parse_hit_condition(given_text(breakpoint, "hitCondition"));
    uint32_t count;
    Module *const *modules = modules_announced(&count);
    for (uint32_t i = 0; i < count; i++)
        bind_in(breakpoint, modules[i]);
    breakpoint->reported = describe(breakpoint);
    return breakpoint;
}

/* The response is sent under the lock, so that no event about these breakpoints comes before it. */
static json_t *replace_group(const json_t *request, const char *path)
{
    const json_t *wanted = dap_argument(request, "breakpoints");
    if (wanted && !json_is_array(wanted))
        return dap_failure(request, "'breakpoints' must be an array.");
    for (size_t i = 0; i < json_array_size(wanted); i++) {
        json_t *given = json_array_get(wanted, i);
        if (path ? dap_int(given, "line", -1) < 1 - session.line_bias
                 : !given_text(&(Breakpoint){.given = given}, "name"))
            return dap_failure(request, "Each breakpoint needs a %s.",
                               path ? "'line', which is a line's number" : "'name'");
    }
    json_t *list = json_array();
    lock_acquire(&session.lock);
    Breakpoint *old = take_group(path);
    for (size_t i = 0; i < json_array_size(wanted); i++) {
        Breakpoint *breakpoint = renew(&old, path, json_array_get(wanted, i));
        breakpoint->next = breakpoints;
        breakpoints = breakpoint;
        json_array_append(list, breakpoint->reported);
    }
    free_list(old);
    points_arm_all();
    session_send(dap_response(request, json_pack("{so}", "breakpoints", list)));
    lock_release(&session.lock);
    return NULL;
}

json_t *breakpoints_set_in_source(const json_t *request)
{
    const char *path = json_member_string(dap_argument(request, "source"), "path");
    return path ? replace_group(request, path) : dap_failure(request, "'source' needs a 'path'.");
}

json_t *breakpoints_set_in_functions(const json_t *request)
{
    return replace_group(request, NULL);
}

/* ---- Hitting ---- */

static bool is_at(const Breakpoint *breakpoint, const Method *method, uint32_t il_offset)
{
    const Locations *found = &breakpoint->search.found;
    for (const Location *location = found->items; location < found->items + found->count; location++)
        if (location->method == method->token && location->point.il_offset == il_offset &&
            location->module == method_module(method))
            return true;
    return false;
}

bool breakpoints_exist_at(const Method *method, uint32_t il_offset)
{
    const Breakpoint *breakpoint = breakpoints;
    while (breakpoint && !is_at(breakpoint, method, il_offset))
        breakpoint = breakpoint->next;
    return breakpoint;
}

static Breakpoint *find(int32_t id)
{
    Breakpoint *breakpoint = breakpoints;
    while (breakpoint && breakpoint->id != id)
        breakpoint = breakpoint->next;
    return breakpoint;
}

bool breakpoints_include(int32_t id)
{
    return find(id);
}

/* A copy, since the client may remove the breakpoint while its condition is evaluated. */
typedef struct {
    const StackFrame *frame;
    int32_t id;
    bool is_function, stops;
    const char *condition, *log_message;
} Hit;

static bool count_hit(int32_t id)
{
    lock_acquire(&session.lock);
    Breakpoint *breakpoint = find(id);
    bool stops = breakpoint && hit_stops(breakpoint->hit_condition, ++breakpoint->hit_count);
    lock_release(&session.lock);
    return stops;
}

static void weigh(Evaluator *ev, void *data)
{
    Hit *hit = data;
    Scope *scope = hit->condition || hit->log_message ? frame_scope(ev, hit->frame) : NULL;
    if ((hit->condition && !convert_to_bool(ev, evaluate_text(ev, scope, hit->condition))) || !count_hit(hit->id))
        return;
    hit->stops = !hit->log_message;
    if (hit->log_message) {
        const char *line = display_template(ev, scope, hit->log_message, (DisplayFormat){.without_quotes = true});
        session_send(dap_output("console", eval_format(ev, "%s\n", line)));
    }
}

static const char *copy_text(Evaluator *ev, const Breakpoint *breakpoint, const char *name)
{
    return given_text(breakpoint, name) ? arena_string(&ev->arena, given_text(breakpoint, name)) : NULL;
}

/* A condition that fails stops the program, or the user would wait in vain. */
void breakpoints_hit(Evaluator *ev, const StackFrame *frame, StopCause *cause)
{
    VECTOR(Hit) hits = {0};
    lock_acquire(&session.lock);
    for (const Breakpoint *breakpoint = breakpoints; breakpoint; breakpoint = breakpoint->next)
        if (is_at(breakpoint, frame->method, frame->il_offset))
            VECTOR_PUSH(&ev->arena, hits,
                        (Hit){frame, breakpoint->id, !breakpoint->path, false, copy_text(ev, breakpoint, "condition"),
                              copy_text(ev, breakpoint, "logMessage")});
    lock_release(&session.lock);
    for (Hit *hit = hits.items + hits.count; hit-- != hits.items;) {
        if (!eval_attempt(ev, weigh, hit)) {
            cause->text =
                eval_format(ev, "The breakpoint's condition '%s' failed: %s", hit->condition ?: "", ev->error);
            session_warn("%s", cause->text);
            hit->stops = true;
        }
        if (hit->stops && !cause->reason) {
            cause->reason = hit->is_function ? "function breakpoint" : "breakpoint";
            cause->breakpoint_id = hit->id;
        }
    }
}
