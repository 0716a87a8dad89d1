/* vm/jit/import/import.h - turns a method's CIL into IR. This folder is the only code that gives CIL a meaning. */
#pragma once

#include "vm/code/cells.h"
#include "vm/jit/ir/compilation.h"

/* How optimized code takes over a running loop. The baseline frame stays, and calls that code with its own address.
 * Most variables are then copied out of it; those whose address may have been kept are used where they are. For
 * each argument and local, cells_variable_offsets holds its offset in that frame, plus one of the first three
 * of these. With OSR_ELSEWHERE, which only a resumption has, the frame holds the variable's address. */
enum { OSR_COPIED, OSR_IN_PLACE, OSR_ELSEWHERE, OSR_PLACE_MASK, OSR_UNUSED = INT32_MIN };

/* Something that the code may depend on: a token of a module, or else a type. */
typedef struct {
    Token token;
    union {
        Module *module;
        Type *type;
    };
} Mention;

typedef struct ImportResult {
    uint32_t osr_il_offset;  /* given, if Jit.is_osr */
    bool may_exit;           /* given, if Jit.optimizing: see exits.h */
    int32_t *exit_countdown; /* given with that, under --stress=deopt */
    bool favours_size;       /* given, if Jit.optimizing: the program has much optimized code already */
    bool for_image;          /* given: the code may assume nothing of this process */
    bool lists_mentions;     /* given: `mentions` is to be filled */
    /* Given: no code is to be made. The question is whether an instruction still lacks its assembly. */
    struct Probe {
        uint32_t il_offset;
        bool is_missing;
    } * probe;

    uint32_t il_bytes, inline_count;
    /* If the compilation is abandoned while this is set, it is worth another try without inlining this method. */
    Method *inlining;

    VECTOR(Mention) mentions; /* in order: a token comes before what it leads to */

    /* For the baseline tier. */
    CellList cells;
    uint32_t counter_count;
    bool can_be_replaced; /* a loop can be taken over, and the rest is filled */
    uint32_t variable_count;
    Slot **variables; /* NULL for one that is never used */
    uint8_t *osr_places;

    /* For Jit.debug_points, which has `variables` filled too. */
    uint32_t described_count;
    Type **variable_types;
} ImportResult;

static inline int32_t import_variable_offset(const ImportResult *result, uint32_t index)
{
    const Slot *slot = result->variables[index];
    return slot ? slot->offset + result->osr_places[index] : OSR_UNUSED;
}

/* Fills the Jit with IR. */
void import_method(Jit *jit, ImportResult *result);

/* Of code that takes over from a frame of a method with this signature: it is given an address, and has that result. */
const Signature *import_takeover_signature(const Signature *signature);

/* Bits of Method.jit_flags. */
enum {
    JIT_NEVER_INLINE = 1 << 0,
    JIT_NEVER_RETURNS = 1 << 1,
    JIT_OPTIMIZER_ASKED = 1 << 2, /* it is queued, optimized or declined */
    JIT_IN_USE = 1 << 3,          /* while code is being pitched: it must stay */
    JIT_WARM = 1 << 4,            /* it has used up its first count */
    JIT_ASKED_AGAIN = 1 << 5,     /* it has optimized code, and new code is on its way */
    JIT_FAILED_TO_LOAD = 1 << 6,  /* an instruction was compiled as a throw, which a later compilation may put right */
};

/* With debug points, the IL offset of the instructions that put the arguments in their slots. They cannot throw. */
enum { IL_OFFSET_OF_PROLOGUE = 0xFFFFFF };

/* While options_are_debugging, whether the method has a PDB. It is then neither optimized, inlined nor taken from an
 * image. */
bool import_is_debugged(const Method *method);
bool import_debugs_module(Module *module);
/* For Just My Code: from now on, an optimized library is not debugged, although it has a PDB. */
void import_debug_only_debug_builds(bool is_so);
bool import_inlines_debugged(const struct Code *code);
bool import_is_debug_build(Module *module);

/* False, for example, for a method of a Debug build. Its variables then keep their objects alive until it returns. */
bool import_may_optimize(const Method *method);

/* Whether `dotnet` would first run it unoptimized: see frame_keep_temporary. */
bool import_keeps_temporaries(const Method *method);

/* Whether baseline code is to count and sample for the optimizer. */
bool import_wants_profile(const Method *method);
