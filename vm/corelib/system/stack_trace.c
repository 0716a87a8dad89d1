/* vm/corelib/system/stack_trace.c - StackTrace, StackFrame, and the trace of an Exception. */
#include "vm/binder/assembly.h"
#include "vm/code/code.h"
#include "vm/corelib/qcall.h"
#include "vm/runtime/trace.h"
#include "vm/types/field.h"
#include "vm/types/known.h"

#define HELPER_FIELD(name) CORELIB_FIELD("System.Diagnostics", "StackFrameHelper", name)

/* StackFrameHelper has an array for each of these, with an element for each frame. */
/* clang-format off */
#define FRAME_ARRAYS(X) \
    X(NATIVE_OFFSET, "rgiOffset") \
    X(IL_OFFSET,     "rgiILOffset") \
    X(METHOD,        "rgMethodHandle") \
    X(TOKEN,         "rgiMethodToken") \
    X(FILE_NAME,     "rgFilename") \
    X(LINE,          "rgiLineNumber") \
    X(COLUMN,        "rgiColumnNumber") \
    X(ENDS_FOREIGN,  "rgiLastFrameFromForeignExceptionStackTrace")
/* clang-format on */

#define AS_ARRAY(name, field) FRAMES_##name,
#define AS_FIELD_NAME(name, field) field,
enum { FRAME_ARRAYS(AS_ARRAY) FRAME_ARRAY_COUNT };

#define ELEMENT(c_type, array, index) (((c_type *)arrays[FRAMES_##array]->data)[index])

static bool make_arrays(ObjectOnStack helper, Array **arrays, uint32_t count)
{
    static const char *const names[] = {FRAME_ARRAYS(AS_FIELD_NAME)};
    for (uint32_t i = 0; i < FRAME_ARRAY_COUNT; i++) {
        const Field *field = corelib_field(CORELIB_TYPE("System.Diagnostics", "StackFrameHelper"), names[i]);
        arrays[i] = vector_new(field->type, count, GC_ALLOC_NORMAL);
        if (!arrays[i])
            return false;
        gc_store(&OBJECT_FIELD(Object *, *helper.slot, field), &arrays[i]->header);
    }
    return true;
}

/* The frame's token stays 0, which tells the class library not to open the PDB with its own, far slower, reader. */
static bool describe_source(Array **arrays, uint32_t index, const Method *method, uint32_t il_offset)
{
    Text file = {0};
    uint32_t line, column;
    if (method->kind != METHOD_DEFINED ||
        !module_source_line(method_module(method), method->token, il_offset, &file, &line, &column))
        return true;
    String *name = string_from_utf8(text_string(&file));
    text_free(&file);
    if (!name)
        return false;
    gc_store(&ELEMENT(Object *, FILE_NAME, index), &name->header);
    ELEMENT(uint32_t, LINE, index) = line;
    ELEMENT(uint32_t, COLUMN, index) = column;
    return true;
}

static void describe_frames(ObjectOnStack helper, const TraceEntry *entries, uint32_t count, bool needs_source)
{
    Array *arrays[FRAME_ARRAY_COUNT] = {0};
    ROOT_ARRAY(arrays, FRAME_ARRAY_COUNT);
    if (!make_arrays(helper, arrays, count))
        return;
    for (uint32_t i = 0; i < count; i++) {
        Method *method = (Method *)(uintptr_t)entries[i].method;
        ELEMENT(Method *, METHOD, i) = method;
        ELEMENT(uint32_t, IL_OFFSET, i) = entries[i].il_offset;
        ELEMENT(uint32_t, NATIVE_OFFSET, i) = entries[i].il_offset; /* a trace holds no code addresses */
        ELEMENT(bool, ENDS_FOREIGN, i) = entries[i].ends_foreign;
        if (needs_source && !describe_source(arrays, i, method, entries[i].il_offset))
            return;
    }
    OBJECT_FIELD(uint32_t, *helper.slot, HELPER_FIELD("iFrameCount")) = count;
}

static void get_stack_frames(ObjectOnStack helper, int32_t needs_source, ObjectOnStack exception)
{
    TraceBuilder frames;
    trace_begin(&frames, false);
    if (*exception.slot) {
        uint32_t count;
        const TraceEntry *entries = trace_entries(trace_of(*exception.slot), &count);
        for (uint32_t i = 0; i < count; i++)
            trace_add_entry(&frames, entries[i]);
    } else {
        stack_walk(current_thread, trace_add, &frames);
    }
    describe_frames(helper, frames.entries, frames.count, needs_source);
    trace_end(&frames);
}

static Method *method_from_address(uintptr_t pc)
{
    const Code *code = code_find(pc);
    return code ? code->method : NULL;
}

static void get_frozen_stack_trace(ObjectOnStack exception, ObjectOnStack trace)
{
    *trace.slot = trace_of(*exception.slot);
}

static void get_method_from_stack_trace(ObjectOnStack trace, ObjectOnStack method)
{
    uint32_t count;
    const TraceEntry *entries = trace_entries(*trace.slot, &count);
    uintptr_t stub;
    if (count && call_words(CORELIB_METHOD("System", "RuntimeMethodInfoStub", "FromPtr", 1), &stub,
                            (uintptr_t[]){entries->method}))
        *method.slot = (Object *)stub;
}

static void prepare_for_foreign_raise(void)
{
    trace_next_throw_is_foreign = true;
}

static uint32_t get_exception_count(void)
{
    return exceptions_thrown;
}

/* clang-format off */
ICALLS(stack_trace,
    {"StackTrace_GetStackFramesInternal", get_stack_frames, "void (ObjectHandleOnStack, int, ObjectHandleOnStack)", 0},
    {"StackFrame_GetMethodDescFromNativeIP", method_from_address, "RuntimeMethodHandleInternal (nint)", ICALL_LEAF},
    {"ExceptionNative_GetFrozenStackTrace", get_frozen_stack_trace,
     "void (ObjectHandleOnStack, ObjectHandleOnStack)", ICALL_LEAF},
    {"ExceptionNative_GetMethodFromStackTrace", get_method_from_stack_trace,
     "void (ObjectHandleOnStack, ObjectHandleOnStack)", 0},
    {"Exception::PrepareForForeignExceptionRaise", prepare_for_foreign_raise, "void ()", ICALL_LEAF},
    {"Exception::GetExceptionCount", get_exception_count, "uint ()", ICALL_LEAF});
/* clang-format on */
