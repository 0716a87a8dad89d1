/* vm/runtime/stack.c - walks stacks for the collector and for people. */
#include <stdio.h>

#include "vm/runtime/frame.h"
#include "vm/types/async.h"
#include "vm/types/il_source.h"
#include "vm/types/module.h"
#include "vm/types/names.h"

/* ---- Physical frames ---- */

static inline const FrameLink *caller_of(const FrameLink *link)
{
    return (const FrameLink *)((uintptr_t)link->caller + FRAME_BIAS);
}

static inline bool move_to_caller(Frame *frame, const FrameLink *callee)
{
    while (UNLIKELY(callee->return_address == (uintptr_t)arch_tail_call_return))
        callee = caller_of(callee);
    frame->callee = callee;
    frame->link = caller_of(callee);
    frame->code = code_find(callee->return_address);
    if (frame->code)
        frame->site = code_site(frame->code, callee->return_address);
    return frame->code != NULL;
}

bool frame_first(Frame *frame, Transition *transition)
{
    for (uint32_t reg = 0; reg < KEPT_REG_COUNT; reg++)
        frame->regs[reg] = &transition->regs[reg];
    frame->is_replaced = false;
    return move_to_caller(frame, &transition->link);
}

bool frame_next(Frame *frame)
{
    if (frame->site.handler == IN_FILTER) {
        frame->code = NULL;
        return false;
    }
    uintptr_t *saved = (uintptr_t *)frame->link;
    for (uint32_t left = frame->code->saved, bit; left; left ^= 1u << bit) {
        bit = SAVES_HIGHEST_FIRST ? 31 - __builtin_clz(left) : __builtin_ctz(left);
        frame->regs[FIRST_CALLEE_SAVED + bit] = --saved;
    }
    frame->is_replaced = frame->code->is_osr;
    return move_to_caller(frame, frame->link);
}

/* ---- Activations ---- */

static bool is_hidden(const Method *method)
{
    return method->kind == METHOD_SYNTHETIC
               ? method->source->hidden
               : method->kind == METHOD_ARRAY || (method->kind == METHOD_DEFINED && method_is_async_stub(method));
}

/* A filter runs above the frames that it has interrupted. The callers of its method come later, with those frames. No
 * method with a filter is inlined into one, so the innermost such method is the one whose filter runs. */
static bool is_running_filter(const Frame *frame, uint32_t inlined)
{
    for (uint32_t clause = 1; frame->site.handler == IN_FILTER && clause <= frame->code->handler_count; clause++)
        if (code_handler(frame->code, clause)->filter && code_handler(frame->code, clause)->inlined == inlined)
            return true;
    return false;
}

bool frame_step_activation(const Frame *frame, ActivationCursor *cursor,
                           bool (*visit)(const Activation *activation, void *data), void *data)
{
    Method *method = method_original(frame_inlined_method(frame, cursor->inlined));
    /* The variables of a method whose loop was taken over may still lie in its baseline frame. */
    Activation activation = {.method = method_declared(method),
                             .il_offset = cursor->il_offset,
                             .frame = (uintptr_t)(frame->code->is_osr ? caller_of(frame->link) : frame->link)};
    cursor->is_done = !cursor->inlined || is_running_filter(frame, cursor->inlined);
    if (!cursor->is_done) {
        const CodeInline *inlined = code_inline(frame->code, cursor->inlined);
        cursor->inlined = inlined->caller;
        cursor->il_offset = inlined->caller_il_offset;
    }
    return !visit || is_hidden(method) || visit(&activation, data);
}

bool frame_visit_activations(const Frame *frame, bool (*visit)(const Activation *activation, void *data), void *data)
{
    for (ActivationCursor cursor = frame_first_activation(frame); !cursor.is_done;)
        if (!frame_step_activation(frame, &cursor, visit, data))
            return false;
    return true;
}

void stack_walk(Thread *thread, bool (*visit)(const Activation *activation, void *data), void *data)
{
    Frame frame;
    for (Transition *transition = thread->transition; transition; transition = transition->previous)
        for (bool more = frame_first(&frame, transition); more; more = frame_next(&frame))
            if (!frame_visit_activations(&frame, visit, data))
                return;
}

/* ---- StackCrawlMark ---- */

typedef enum { LOOK_FOR_ME, LOOK_FOR_MY_CALLER, LOOK_FOR_MY_CALLERS_CALLER } CrawlMark;

typedef struct {
    const int32_t *mark;
    uintptr_t marked_frame;
    Method *found;
    int32_t callers_left;
} Crawl;

/* The classes that call a method on another's behalf, and that `dotnet` therefore does not count as its caller. */
static bool is_reflection_frame(const Method *method)
{
    static const char names[][24] = {"Activator",
                                     "Array",
                                     "Assembly",
                                     "ConstructorInfo",
                                     "ConstructorInvoker",
                                     "Delegate",
                                     "DynamicMethod",
                                     "EventInfo",
                                     "FieldInfo",
                                     "MethodBase",
                                     "MethodBaseInvoker",
                                     "MethodInvoker",
                                     "MulticastDelegate",
                                     "PropertyInfo",
                                     "RtFieldInfo",
                                     "RuntimeAssembly",
                                     "RuntimeConstructorInfo",
                                     "RuntimeEventInfo",
                                     "RuntimeFieldHandle",
                                     "RuntimeFieldInfo",
                                     "RuntimeHelpers",
                                     "RuntimeMethodHandle",
                                     "RuntimeMethodInfo",
                                     "RuntimePropertyInfo",
                                     "RuntimeType",
                                     "RuntimeTypeHandle",
                                     "Type",
                                     "TypeDelegator",
                                     "ActivatorCache"};
    if (method->kind == METHOD_SYNTHETIC)
        return method->source->hidden || strncmp(method->source->name, "InvokeStub_", strlen("InvokeStub_")) == 0;
    if (type_is_delegate(method->owner)) /* its Invoke */
        return true;
    for (size_t i = 0; method_module(method) == corelib && i < COUNT_OF(names); i++)
        if (string_equals(type_name(method->owner), names[i]))
            return true;
    return false;
}

/* A method that holds a mark is never inlined, so it is the last activation of the frame that the mark is in. */
static bool crawl_step(const Activation *activation, void *data)
{
    Crawl *crawl = data;
    if (activation->frame < (uintptr_t)crawl->mark)
        return true;
    if (!crawl->marked_frame || crawl->marked_frame == activation->frame) {
        crawl->marked_frame = activation->frame;
        crawl->found = activation->method;
        return true;
    }
    if (crawl->callers_left && !is_reflection_frame(activation->method)) {
        crawl->found = activation->method;
        crawl->callers_left--;
    }
    return crawl->callers_left != 0;
}

Method *stack_crawl(const int32_t *mark)
{
    Crawl crawl = {.mark = mark, .callers_left = MIN(*mark, LOOK_FOR_MY_CALLERS_CALLER)};
    stack_walk(current_thread, crawl_step, &crawl);
    return crawl.callers_left ? NULL : crawl.found;
}

/* ---- Roots ---- */

static void visit_word(RootVisitor *visitor, uintptr_t *word, uint8_t storage)
{
    if (*word && (storage == STORAGE_REF || storage == STORAGE_BYREF))
        visitor->visit(visitor, (void **)word, storage == STORAGE_REF ? ROOT_REFERENCE : ROOT_BYREF);
}

static void visit_stack_argument(RootVisitor *visitor, const Type *type, uint8_t *value)
{
    visit_word(visitor, (uintptr_t *)value, type->storage);
    const ValueMap *map = type->storage == STORAGE_STRUCT ? type->value_map : NULL;
    for (uint32_t r = 0; map && r < map->count; r++)
        for (uint32_t i = 0; i < map->runs[r].words; i++)
            visit_word(visitor, (uintptr_t *)(value + map->runs[r].offset) + i,
                       map->runs[r].byref ? STORAGE_BYREF : STORAGE_REF);
}

/* The arguments of a call that is waiting for its callee. */
static void visit_arguments(Transition *transition, RootVisitor *visitor)
{
    const Signature *signature = transition->signature;
    CallLayout *layout = __builtin_alloca(call_layout_size(signature));
    arch_classify(signature, false, layout);
    if (signature->has_this)
        layout->args[0].parts[0].storage = transition->this_storage;
    for (uint32_t i = 0; i < layout->arg_count; i++) {
        const ArgPlace *place = &layout->args[i];
        for (const struct ArgPart *part = place->parts; part < place->parts + place->part_count; part++)
            if (part->reg < INTEGER_REG_COUNT)
                visit_word(visitor, &transition->regs[part->reg], part->storage);
        if (!place->part_count)
            visit_stack_argument(visitor, signature->params[i - signature->has_this],
                                 (uint8_t *)(&transition->link + 1) + place->stack_offset);
    }
}

static void visit_frame(Frame *frame, RootVisitor *visitor)
{
    code_visit_roots(frame->code, frame->site, (uint8_t *)frame->link, frame->regs, visitor);
    /* The slot is reported as pinned, so its value never changes, and other frames and the handle table may report the
     * same slot. */
    const Method *method = frame_method(frame);
    if (method->kind == METHOD_SYNTHETIC && method->source->kept_by_frames)
        visitor->visit(visitor, (void **)method->source->kept_by_frames, ROOT_PINNED);
}

void stack_visit_roots(Thread *thread, RootVisitor *visitor)
{
    Frame frame;
    for (Transition *transition = thread->transition; transition; transition = transition->previous) {
        if (transition->signature)
            visit_arguments(transition, visitor);
        for (bool more = frame_first(&frame, transition); more; more = frame_next(&frame))
            visit_frame(&frame, visitor);
    }
}

/* ---- Printing ---- */

typedef struct {
    const Method *method;
    uint32_t repeats, lines;
} Printer;

static void print_pending(Printer *printer)
{
    if (!printer->method)
        return;
    Text line = {0};
    const Method *method = printer->method;
    if (method->kind != METHOD_SYNTHETIC) {
        type_format_name(&line, method->owner, NAME_NAMESPACE);
        text_add(&line, ".");
    }
    text_format(&line, "%s(", method_name(method));
    const Signature *signature = method->signature;
    for (uint32_t i = 0; signature && i < signature->param_count; i++) {
        text_add(&line, i ? ", " : "");
        type_format_name(&line, signature->params[i], NAME_BASIC);
    }
    fprintf(stderr, "   at %s)\n", text_string(&line));
    if (printer->repeats > 1)
        fprintf(stderr, "   (repeated %u times)\n", printer->repeats);
    text_free(&line);
    printer->lines++;
}

static bool print_step(const Activation *activation, void *data)
{
    enum { MAX_LINES = 500 };
    Printer *printer = data;
    if (activation->method == printer->method) {
        printer->repeats++;
        return true;
    }
    print_pending(printer);
    printer->repeats = 1;
    printer->method = printer->lines < MAX_LINES ? activation->method : NULL;
    if (!printer->method)
        fputs("   (and more)\n", stderr);
    return printer->method != NULL;
}

void stack_print(Thread *thread)
{
    Printer printer = {0};
    stack_walk(thread, print_step, &printer);
    print_pending(&printer);
}
