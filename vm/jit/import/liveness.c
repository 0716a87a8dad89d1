/* vm/jit/import/liveness.c - the usual backward data flow, over the blocks of the IL.
 *
 * Taking a variable's address counts as reading it, except for `initobj`. Accesses through an address that was taken
 * earlier are not seen here: a frame state describes that address, and so keeps what it points at. */
#include "vm/jit/import/liveness.h"
#include "vm/types/construct.h"

enum { MAX_WORDS = 1 << 16 };

typedef struct Liveness {
    uint32_t word_count;
    uint64_t *at_start; /* by block */
} Liveness;

/* What a run of instructions does: the uses that it adds, and those of later code that it hides. */
typedef struct {
    uint64_t *added, *hidden;
} Effect;

static uint64_t *new_set(Importer *im)
{
    return ARENA_ARRAY(&im->jit->arena, uint64_t, im->liveness->word_count);
}

static bool is_initialized_next(Importer *im, const CilInstruction *cil, const Type *type)
{
    CilInstruction next;
    return cil->next_offset < im->body.il.size && cil_decode(im->body.il, cil->next_offset, &next) &&
           next.op == CIL_INITOBJ && type_from_token(im->module, (Token)next.operand, &im->context, im->err) == type;
}

static void note_instruction(Importer *im, Effect effect, const CilInstruction *cil)
{
    bool is_argument = cil->op == CIL_LDARG || cil->op == CIL_LDARGA || cil->op == CIL_STARG;
    bool is_local = cil->op == CIL_LDLOC || cil->op == CIL_LDLOCA || cil->op == CIL_STLOC;
    uint64_t index = (uint64_t)cil->operand + (is_local ? im->arg_count : 0);
    if ((!is_argument && !is_local) || index >= im->variable_count)
        return;
    bool writes = cil->op == CIL_STARG || cil->op == CIL_STLOC ||
                  (cil->op == CIL_LDLOCA && is_initialized_next(im, cil, im->variables[index].type));
    uint64_t word = index * USE_BITS / 64, shift = index * USE_BITS % 64, read = (uint64_t)USE_READ << shift;
    effect.added[word] |= (uint64_t)USE_NAMED << shift | (writes ? 0 : read & ~effect.hidden[word]);
    effect.hidden[word] |= writes ? read : 0;
}

static Effect effect_from(Importer *im, const IlBlock *block, uint32_t il_offset)
{
    Effect effect = {new_set(im), new_set(im)};
    for (CilInstruction cil = {.next_offset = il_offset}; cil.next_offset < block->end;) {
        cil_decode(im->body.il, cil.next_offset, &cil);
        note_instruction(im, effect, &cil);
    }
    return effect;
}

static uint64_t *start_of(const Importer *im, const IlBlock *block)
{
    return im->liveness->at_start + (size_t)(block - im->blocks) * im->liveness->word_count;
}

/* Adds to `uses`, and returns whether it grew. A handler may be entered before any store, so none hides its uses. */
static bool apply(const Importer *im, const IlBlock *block, Effect effect, uint64_t *uses)
{
    bool grew = false;
    for (uint32_t word = 0; word < im->liveness->word_count; word++) {
        uint64_t bits = effect.added[word];
        for (uint32_t i = 0; i < block->successor_count; i++)
            bits |= start_of(im, block->successors[i])[word] & ~(i < block->jump_count ? effect.hidden[word] : 0);
        grew |= (bits & ~uses[word]) != 0;
        uses[word] |= bits;
    }
    return grew;
}

static void analyze(Importer *im)
{
    Arena *arena = &im->jit->arena;
    Liveness *liveness = im->liveness = ARENA_NEW(arena, Liveness);
    liveness->word_count = im->variable_count * USE_BITS / 64 + 1;
    if ((uint64_t)liveness->word_count * im->block_count > MAX_WORDS)
        return;
    liveness->at_start = ARENA_ARRAY(arena, uint64_t, (size_t)liveness->word_count * im->block_count);
    Effect *effects = ARENA_ARRAY(arena, Effect, im->order_count);
    for (uint32_t i = 0; i < im->order_count; i++)
        effects[i] = effect_from(im, im->order[i], im->order[i]->start);
    for (bool grew = true; grew;) {
        grew = false;
        for (uint32_t i = im->order_count; i--;)
            grew |= apply(im, im->order[i], effects[i], start_of(im, im->order[i]));
    }
}

Uses liveness_at(Importer *im, const IlBlock *block, uint32_t il_offset)
{
    if (!im->liveness)
        analyze(im);
    if (!im->liveness->at_start)
        return NULL;
    if (il_offset == block->start)
        return start_of(im, block);
    uint64_t *uses = new_set(im);
    apply(im, block, effect_from(im, block, il_offset), uses);
    return uses;
}
