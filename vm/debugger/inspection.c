#include "vm/debugger/inspection.h"

#include <stdlib.h>

#include "loader/json.h"
#include "vm/base/path.h"
#include "vm/debugger/async.h"
#include "vm/debugger/eval/evaluate.h"
#include "vm/debugger/eval/members.h"
#include "vm/debugger/eval/names.h"
#include "vm/debugger/exceptions.h"
#include "vm/debugger/modules.h"
#include "vm/debugger/session.h"
#include "vm/debugger/stepping.h"
#include "vm/debugger/variables.h"

/* A frame's id is its thread's position and its own, so that it stays valid if the server is replaced. */
enum { MAX_FRAMES = 1 << 16 };

/* A line of the stack as the client shows it. */
typedef struct {
    StackFrame frame;
    const char *label; /* in place of a frame */
    Scope *scope;      /* once it is needed */
} Row;

typedef VECTOR(Row) Rows;

struct Inspection {
    Evaluator ev;
    const Stop *stop;
    Rows *stacks; /* for each thread, once it is needed */
    Variables variables;
    /* Of the request in hand. */
    const json_t *request, *arguments;
    json_t *body;
    bool resumes;
};

static uint32_t find_thread(Inspection *in)
{
    int32_t id = dap_int(in->arguments, "threadId", -1);
    for (uint32_t i = 0; i < in->stop->threads.count; i++)
        if (in->stop->threads.items[i].id == id)
            return i;
    eval_fail(&in->ev, "'threadId' names no thread.");
}

static const char *need_text(Inspection *in, const char *name)
{
    const char *text = json_member_string(in->arguments, name);
    if (!text)
        eval_fail(&in->ev, "'%s' must be a string.", name);
    return text;
}

/* ---- Stacks ---- */

static bool has_source(const StackFrame *frame)
{
    SequencePoint statement;
    return method_find_statement(frame->method, frame->il_offset, &statement) &&
           !debugger_attribute(method_module(frame->method), frame->method->token, "DebuggerHiddenAttribute").size;
}

/* With Just My Code, a run of frames without source is one label. */
static void add_row(Evaluator *ev, Rows *rows, const StackFrame *frame, const char *label)
{
    if (frame && session.just_my_code && !has_source(frame))
        label = "[External Code]";
    bool repeats = label && rows->count && rows->items[rows->count - 1].label == label;
    if (!repeats && rows->count < MAX_FRAMES)
        VECTOR_PUSH(&ev->arena, *rows, (Row){.frame = label ? (StackFrame){0} : *frame, .label = label});
}

/* Below an async method that has resumed, the thread has only what happened to wake it. Those that await it say more.
 */
static Rows list_rows(Inspection *in, const StoppedThread *thread)
{
    Evaluator *ev = &in->ev;
    StackFrames stack = frames_list(ev, thread->thread, thread->transition);
    const StopCause *cause = &in->stop->cause;
    uint32_t first = 0;
    bool starts_in_source =
        thread->id == in->stop->thread_id && (cause->is_at_caller || (cause->exception && session.just_my_code));
    while (starts_in_source && first < stack.count && !has_source(&stack.items[first]))
        first++;
    Rows rows = {0};
    const StackFrame *caller = NULL;
    bool has_resumed = false;
    for (uint32_t i = first < stack.count ? first : 0; i < stack.count && !caller; i++) {
        add_row(ev, &rows, &stack.items[i], NULL);
        caller = has_resumed ? NULL : async_caller(ev, &stack.items[i]);
        has_resumed |= async_has_waited(ev, &stack.items[i]) && !async_is_iterator(ev, &stack.items[i]);
    }
    if (caller)
        add_row(ev, &rows, NULL, "[Async Callers]");
    for (uint32_t i = 0; caller && i < MAX_ASYNC_CALLERS; i++, caller = async_caller(ev, caller))
        add_row(ev, &rows, caller, NULL);
    return rows;
}

static Rows stack_of(Inspection *in, uint32_t thread)
{
    if (!in->stacks[thread].count)
        in->stacks[thread] = list_rows(in, &in->stop->threads.items[thread]);
    return in->stacks[thread];
}

static void add_source(Evaluator *ev, json_t *description, const StackFrame *frame)
{
    SequencePoint statement;
    if (!method_is_users_own(frame->method))
        json_object_set_new(description, "presentationHint", json_string("subtle"));
    if (!method_find_statement(frame->method, frame->il_offset, &statement))
        return;
    Text text = {0};
    lock_acquire(&session.lock);
    modules_source_path(&text, module_pdb(method_module(frame->method)), statement.start.document);
    lock_release(&session.lock);
    const char *path = eval_keep_text(ev, &text), *backslash = strrchr(path, '\\');
    json_object_set_new(description, "source",
                        json_pack("{so so}", "name", dap_string(path_file_name(backslash ? backslash + 1 : path)),
                                  "path", dap_string(path)));
    json_object_set_new(description, "line", json_integer((int64_t)statement.start.line - session.line_bias));
    json_object_set_new(description, "column", json_integer((int64_t)statement.start.column - session.column_bias));
    json_object_set_new(description, "endLine", json_integer((int64_t)statement.end_line - session.line_bias));
    json_object_set_new(description, "endColumn", json_integer((int64_t)statement.end_column - session.column_bias));
}

static void answer_stack_trace(Inspection *in)
{
    uint32_t thread = find_thread(in), start = (uint32_t)dap_int(in->arguments, "startFrame", 0);
    uint32_t levels = (uint32_t)dap_int(in->arguments, "levels", 0);
    Rows rows = stack_of(in, thread);
    json_t *list = json_array();
    json_object_set_new(in->body, "stackFrames", list);
    json_object_set_new(in->body, "totalFrames", json_integer(rows.count));
    for (uint32_t i = start; i < rows.count && (!levels || i - start < levels); i++) {
        const Row *row = &rows.items[i];
        json_t *description = json_pack("{sI so si si ss*}", "id", (json_int_t)(thread + 1) * MAX_FRAMES + i, "name",
                                        dap_string(row->label ?: name_of_method(&in->ev, row->frame.method)), "line", 0,
                                        "column", 0, "presentationHint", row->label ? "label" : NULL);
        json_array_append_new(list, description);
        if (!row->label)
            add_source(&in->ev, description, &row->frame);
    }
}

/* ---- Variables and expressions ---- */

static Row *find_row(Inspection *in)
{
    uint32_t id = (uint32_t)dap_int(in->arguments, "frameId", 0), thread = id / MAX_FRAMES - 1;
    Rows rows = thread < in->stop->threads.count ? stack_of(in, thread) : (Rows){0};
    if (id % MAX_FRAMES >= rows.count)
        eval_fail(&in->ev, "'frameId' names no frame.");
    Row *row = &rows.items[id % MAX_FRAMES];
    if (row->scope)
        return row;
    row->scope = row->label ? ARENA_NEW(&in->ev.arena, Scope) : frame_scope(&in->ev, &row->frame);
    if (in->stop->cause.exception && in->stop->threads.items[thread].id == in->stop->thread_id)
        scope_declare(&in->ev, row->scope, "$exception", value_of_object(&in->ev, *in->stop->cause.exception));
    return row;
}

static Scope *find_scope(Inspection *in)
{
    return json_object_get(in->arguments, "frameId") ? find_row(in)->scope : ARENA_NEW(&in->ev.arena, Scope);
}

static void answer_scopes(Inspection *in)
{
    const Row *row = find_row(in);
    bool is_too_old = !row->label && !row->frame.described && !row->frame.saved && has_source(&row->frame);
    json_object_set_new(in->body, "scopes",
                        json_pack("[{ss ss si sb}]", "name", is_too_old ? "Locals (need clivm --debug)" : "Locals",
                                  "presentationHint", "locals", "variablesReference",
                                  (int)variables_of_scope(&in->variables, row->scope), "expensive", false));
}

static DisplayFormat wanted_format(const Inspection *in)
{
    return (DisplayFormat){.in_hex = dap_bool(json_object_get(in->arguments, "format"), "hex", false)};
}

static void answer_variables(Inspection *in)
{
    const char *filter = json_member_string(in->arguments, "filter") ?: "";
    Page page = {.has_named = !string_equals(filter, "indexed"),
                 .has_indexed = !string_equals(filter, "named"),
                 .start = (uint32_t)dap_int(in->arguments, "start", 0),
                 .count = (uint32_t)dap_int(in->arguments, "count", 0)};
    json_t *list = json_array();
    json_object_set_new(in->body, "variables", list);
    variables_list(&in->variables, dap_int(in->arguments, "variablesReference", 0), page, wanted_format(in), list);
}

static void answer_set_variable(Inspection *in)
{
    Value *value = variables_set(&in->variables, dap_int(in->arguments, "variablesReference", 0), need_text(in, "name"),
                                 need_text(in, "value"));
    variables_describe(&in->variables, in->body, "value", NULL, value, NULL, wanted_format(in));
}

static void answer_set_expression(Inspection *in)
{
    Scope *scope = find_scope(in);
    const char *target = need_text(in, "expression");
    variables_note_change(&in->variables);
    Value *value = evaluate_text(&in->ev, scope, eval_format(&in->ev, "%s = %s", target, need_text(in, "value")));
    variables_describe(&in->variables, in->body, "value", scope, value, target, wanted_format(in));
}

static void answer_evaluate(Inspection *in)
{
    Scope *scope = find_scope(in);
    const char *text = need_text(in, "expression"), *rest = text,
               *context = json_member_string(in->arguments, "context") ?: "";
    const Node *node = syntax_parse(&in->ev, &rest);
    bool is_primary = node->kind >= NODE_NAME && node->kind <= NODE_INDEX;
    const char *expression = eval_format(&in->ev, is_primary ? "%.*s" : "(%.*s)", (int)(rest - text), text);
    DisplayFormat format = display_read_format(&in->ev, &rest, wanted_format(in));
    format.is_whole = string_equals(context, "clipboard");
    syntax_expect_end(&in->ev, rest);
    variables_note_change(&in->variables);
    variables_describe(&in->variables, in->body, "result", scope, evaluate(&in->ev, scope, node), expression, format);
}

static void answer_exception_info(Inspection *in)
{
    if (!in->stop->cause.exception || in->stop->threads.items[find_thread(in)].id != in->stop->thread_id)
        eval_fail(&in->ev, "This thread has not stopped at an exception.");
    exceptions_describe(&in->ev, &in->stop->cause, in->body);
}

/* ---- Resuming ---- */

static void answer_continue(Inspection *in)
{
    json_object_set_new(in->body, "allThreadsContinued", json_true());
    in->resumes = true;
}

static void answer_step(Inspection *in)
{
    const char *command = dap_command(in->request);
    StepKind kind = string_equals(command, "next") ? STEP_OVER : string_equals(command, "stepIn") ? STEP_IN : STEP_OUT;
    step_begin(&in->ev, kind, &in->stop->threads.items[find_thread(in)]);
    in->resumes = true;
}

/* ---- The whole ---- */

typedef void Answerer(Inspection *in);

static Answerer *find_answerer(const char *command)
{
    static const struct {
        const char *command;
        Answerer *answer;
    } answerers[] = {
        {"stackTrace", answer_stack_trace},
        {"scopes", answer_scopes},
        {"variables", answer_variables},
        {"setVariable", answer_set_variable},
        {"setExpression", answer_set_expression},
        {"evaluate", answer_evaluate},
        {"exceptionInfo", answer_exception_info},
        {"continue", answer_continue},
        {"next", answer_step},
        {"stepIn", answer_step},
        {"stepOut", answer_step},
    };
    for (size_t i = 0; i < COUNT_OF(answerers); i++)
        if (string_equals(answerers[i].command, command))
            return answerers[i].answer;
    return NULL;
}

bool inspection_knows(const char *command)
{
    return find_answerer(command);
}

static void work(UNUSED Evaluator *ev, void *data)
{
    Inspection *in = data;
    find_answerer(dap_command(in->request))(in);
}

Answer inspection_answer(Inspection *in, const json_t *request)
{
    in->request = request;
    in->arguments = json_object_get(request, "arguments");
    in->body = json_object();
    in->ev.limit_nanoseconds = session.evaluation_nanoseconds;
    if (eval_attempt(&in->ev, work, in))
        return (Answer){dap_response(request, in->body), .resumes = in->resumes};
    json_decref(in->body);
    return in->ev.is_abandoned ? (Answer){.is_abandoned = true}
                               : (Answer){.response = dap_failure(request, "%s", in->ev.error)};
}

Inspection *inspection_new(const Stop *stop)
{
    Inspection *in = checked_calloc(1, sizeof *in);
    evaluator_begin(&in->ev, session.evaluation_nanoseconds);
    in->ev.may_be_abandoned = true;
    in->stop = stop;
    in->stacks = ARENA_ARRAY(&in->ev.arena, Rows, stop->threads.count);
    variables_begin(&in->variables, &in->ev);
    return in;
}

void inspection_free(Inspection *in)
{
    evaluator_end(&in->ev);
    free(in);
}
