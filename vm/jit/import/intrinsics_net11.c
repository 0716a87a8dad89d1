/* vm/jit/import/intrinsics_net11.c - expansions of the methods that only .NET 11 has. */
#include "vm/interop/structures.h"
#include "vm/jit/import/async.h"
#include "vm/jit/import/build.h"
#include "vm/jit/import/calls.h"
#include "vm/jit/import/intrinsics.h"
#include "vm/jit/import/memory.h"
#include "vm/jit/import/tokens.h"

/* The library looks for the lock word before the type, where CoreCLR has it. Here it follows the type. */
static bool sync_word_address(Expansion *x)
{
    Importer *im = x->im;
    return expand_to(x, build_binary(im, IR_ADD, IR_WORD, x->args[0].ins, build_word(im, sizeof(uint32_t)), 0));
}

/* In place of a thread static that CoreCLR fills for each thread. */
static bool thread_id(Expansion *x)
{
    Memory id = memory_at(build(x->im, IR_THREAD, IR_WORD, 0, NULL), offsetof(Thread, managed_id), IR_INVARIANT);
    return expand_to(x, memory_load_scalar(x->im, id, STORAGE_I32));
}

/* The IL of StructureMarshaler<T> copies the bytes, which is right only for a blittable T. */
static bool convert_structure(Expansion *x)
{
    const Marshaler *layout = structure_layout(x->method->owner->args->items[0], x->im->err);
    import_require(x->im, layout);
    if (marshaler_is_blittable(layout))
        return false;
    x->result = calls_direct(x->im, structure_stub(layout, x->variant), x->args);
    return true;
}

/* An await helper returns at once after this. */
static bool give_continuation(Expansion *x)
{
    async_give_continuation(x->im, x->args[0].ins);
    return true;
}

static bool take_continuation(Expansion *x)
{
    return expand_to(x, async_take_continuation(x->im));
}

/* Only the plan reads it: see async_plan.c. */
static bool mark_tail_await(UNUSED Expansion *x)
{
    return true;
}

static const Intrinsic rows[] = {
    {"AsyncHelpers", "AsyncSuspend", give_continuation, 0, INTRINSIC_NO_IL},
    {"AsyncHelpers", "AsyncCallContinuation", take_continuation, 0, INTRINSIC_NO_IL},
    {"AsyncHelpers", "TailAwait", mark_tail_await, 0, INTRINSIC_NO_IL},
    {"ObjectHeader", "GetHeaderPtr", sync_word_address, 0, INTRINSIC_NO_IL},
    {"ManagedThreadId", "get_Current", thread_id, 0, INTRINSIC_NO_IL},
    {"ManagedThreadId", "get_CurrentManagedThreadIdUnchecked", thread_id, 0, INTRINSIC_NO_IL},
    {"StructureMarshaler`1", "ConvertToUnmanagedCore", convert_structure, STRUCTURE_TO_NATIVE, 0},
    {"StructureMarshaler`1", "ConvertToManaged", convert_structure, STRUCTURE_TO_MANAGED, 0},
    {"StructureMarshaler`1", "FreeCore", convert_structure, STRUCTURE_RELEASE, 0},
};

INTRINSIC_TABLE(net11_intrinsics, rows);
