/* vm/jit/emit/emit.c - the part of emitting that is the same on every target: frames, sites and tables. */
#include "vm/base/options.h"
#include "vm/jit/emit/emitter.h"
#include "vm/runtime/thread.h"

_Static_assert((int)ASSEMBLER_LINE_BYTES == CODE_LINE_BYTES, "loops are fitted to the lines that code is placed on");

enum { SPILL_BYTES = 8, MAX_FRAME_BYTES = 1 << 28, MAX_DATA_WORDS = (1 << 13) - 1 };

/* ---- The frame ---- */

static int32_t take_frame(Emitter *emitter, uint32_t size_bytes, uint32_t alignment)
{
    uint64_t end = align_up((uint64_t)emitter->frame_bytes + size_bytes, MIN(alignment, STACK_ALIGNMENT));
    if (end > MAX_FRAME_BYTES)
        jit_fail(emitter->jit, ERR_INVALID_PROGRAM, "The method's local variables are too large.");
    emitter->frame_bytes = (uint32_t)end;
    return -(int32_t)end;
}

int32_t emit_new_spill(Emitter *emitter)
{
    return take_frame(emitter, SPILL_BYTES, SPILL_BYTES);
}

int32_t emit_new_vector_spill(Emitter *emitter, IrType type)
{
    return take_frame(emitter, ir_type_bytes(type), STACK_ALIGNMENT);
}

/* Big slots go last, so that they do not push the others out of the reach of short displacements. */
static void place_slots(Emitter *emitter, bool zeroed)
{
    enum { BIG_SLOT_BYTES = 32 };
    const Jit *jit = emitter->jit;
    for (uint32_t round = 0, skipped = 1; round < 2 && skipped; round++) {
        skipped = 0;
        for (uint32_t i = 0; i < jit->slots.count; i++) {
            Slot *slot = jit->slots.items[i];
            if (slot->unused || slot->incoming || (!jit->optimizing || slot->map) != zeroed)
                continue;
            if ((slot->size > BIG_SLOT_BYTES) == round)
                slot->offset = take_frame(emitter, slot->size, MAX(slot->alignment, POINTER_SIZE));
            else
                skipped++;
        }
    }
}

static void list_slot_roots(Emitter *emitter)
{
    Jit *jit = emitter->jit;
    for (uint32_t i = 0; i < jit->slots.count; i++) {
        Slot *slot = jit->slots.items[i];
        if (slot->incoming)
            slot->offset += FRAME_LINK_BYTES;
        for (uint32_t r = 0; !slot->unused && slot->map && r < slot->map->count; r++) {
            const struct ValueRun *run = &slot->map->runs[r];
            RootKind kind = slot->pinned ? (run->byref ? ROOT_PINNED_BYREF : ROOT_PINNED)
                                         : (run->byref ? ROOT_BYREF : ROOT_REFERENCE);
            root_list_add(&jit->arena, &emitter->roots, kind, NO_REG, slot->offset + (int32_t)run->offset, run->words);
        }
    }
    root_list_end(&jit->arena, &emitter->roots);
}

Emitter *emit_begin(Jit *jit, RegSet saved)
{
    enum { BYTES_PER_INSTRUCTION = 5 };
    if (jit->handlers.count >= IN_FILTER || jit->sites.count >= UINT16_MAX)
        jit_fail(jit, ERR_NOT_SUPPORTED, "too many exception clauses or inlined calls");
    Emitter *emitter = ARENA_NEW(&jit->arena, Emitter);
    assembler_init(&emitter->as, &jit->arena, jit->ins_count * BYTES_PER_INSTRUCTION, jit->block_count);
    emitter->jit = jit;
    emitter->counts_allocations = options.profile == PROFILE_ALLOC;
    emitter->sites_everywhere = jit->optimizing ? options.profile == PROFILE_CPU : jit->debug_points.data != NULL;
    emitter->outgoing_bytes = align_up(jit->outgoing_bytes, STACK_ALIGNMENT);
    emitter->saved = jit->optimizing ? saved & CALLEE_SAVED : 1ULL << CELLS_REG;
    emitter->pushed_bytes =
        jit->optimizing ? __builtin_popcountll(emitter->saved) * POINTER_SIZE : -BASELINE_METHOD_OFFSET;

    emitter->frame_bytes = emitter->pushed_bytes;
    place_slots(emitter, true);
    uint32_t zeroed_end = emitter->frame_bytes;
    if (jit->optimizing)
        place_slots(emitter, false);
    list_slot_roots(emitter);
    for (uint32_t i = 0; i < jit->frame_states.count; i++)
        VECTOR_PUSH(&jit->arena, emitter->roots, jit->frame_states.items[i]);
    arch_emit_prologue(emitter, -(int32_t)zeroed_end, zeroed_end - emitter->pushed_bytes);
    return emitter;
}

Place emit_fixed_place(const Emitter *emitter UNUSED, const Ins *ins)
{
    switch (ins->op) {
    case IR_CONST: return place_of_constant(ins->value, ins->type);
    case IR_SLOT_ADDRESS:
        return (Place){.kind = PLACE_ADDRESS, .type = ins->type, .offset = ins->slot->offset + ins->offset};
    default:
        return ins->reg == NO_REG ? place_in_frame(FRAME_LINK_BYTES + ins->stack_offset, ins->type)
                                  : place_in_reg(ins->reg, ins->type);
    }
}

/* ---- Instructions and their sites ---- */

void emit_block(Emitter *emitter, Block *block, const Block *next, bool is_loop_header)
{
    emitter->block = block;
    emitter->next_block = next;
    arch_emit_block(emitter, is_loop_header);
}

void emit_block_again(Emitter *emitter, const Block *block, const Block *next)
{
    emitter->block = block;
    emitter->next_block = next;
}

Place emit_fused_load(Emitter *emitter, const Ins *load, const Place *args)
{
    emitter->fused_load = load;
    return arch_emit_fused_load(emitter, load, args);
}

static void emit_return(Emitter *emitter, const Ins *ins, Place result, const Place *args)
{
    const ArgPlace *place = &emitter->jit->layout->result;
    Move moves[COUNT_OF(place->parts)];
    for (uint32_t i = 0; i < ins->arg_count; i++)
        moves[i] = (Move){place_in_reg(place->parts[i].reg, args[i].type), args[i]};
    emit_moves(emitter, moves, ins->arg_count);
    arch_emit_instruction(emitter, ins, result, args);
}

static void emit_method(Emitter *emitter, const Ins *ins UNUSED, Place result, const Place *args UNUSED)
{
    arch_emit_move(emitter, result, place_in_frame(BASELINE_METHOD_OFFSET, IR_WORD));
}

static void emit_goto(Emitter *emitter, const Ins *ins UNUSED, Place result UNUSED, const Place *args UNUSED)
{
    if (emitter->block->successors[0] != emitter->next_block)
        emit_jump(emitter, JUMP_ALWAYS, emitter->block->successors[0]->id);
}

static void emit_nothing(Emitter *emitter UNUSED, const Ins *ins UNUSED, Place result UNUSED, const Place *args UNUSED)
{
}

/* Any other operation is the back end's alone. */
static Lowering *const shared_lowerings[IR_OP_COUNT] = {
    [IR_METHOD] = emit_method,       [IR_CELL] = emit_cell,      [IR_KEEP_ALIVE] = emit_nothing,
    [IR_INIT_TYPE] = emit_init_type, [IR_NEW_OBJECT] = emit_new, [IR_NEW_VECTOR] = emit_new,
    [IR_CALL] = emit_call,           [IR_JUMP] = emit_goto,      [IR_RETURN] = emit_return,
    [IR_TAIL_CALL] = emit_tail_call,
};

void emit_instruction(Emitter *emitter, const Ins *ins, Place result, const Place *args, LiveSet live)
{
    emitter->ins = ins;
    emitter->live = live;
    result.type = ins->type;
    Lowering *lowering = shared_lowerings[ins->op] ?: arch_emit_instruction;
    lowering(emitter, ins, result, args);
    if (emitter->fused_load) {
        emitter->ins = emitter->fused_load;
        emitter->fused_load = NULL;
        emit_fault_site(emitter, emitter->ins);
    }
    if (UNLIKELY(emitter->sites_everywhere))
        emit_throwing_site(emitter);
}

static void add_site(Emitter *emitter, uint32_t live)
{
    const Ins *ins = emitter->ins;
    const Block *block = emitter->block;
    uint32_t handler = block->in_filter ? IN_FILTER : block->handler ? block->handler->id + 1 : 0;
    EmittedSite site = {assembler_position(&emitter->as),
                        {ins->il_offset, ins->site ? ins->site->id + 1 : 0, handler, live}};
    VECTOR_PUSH(&emitter->jit->arena, emitter->sites[site.end.section], site);
}

void emit_throwing_site(Emitter *emitter)
{
    add_site(emitter, 0);
}

/* Neighbouring safepoints often have the same live set, and then share its list. */
static uint32_t add_live_set(Emitter *emitter)
{
    Arena *arena = &emitter->jit->arena;
    RootList *roots = &emitter->roots;
    uint32_t start = roots->count;
    for (const Place *place = emitter->live.places; place < emitter->live.places + emitter->live.count; place++) {
        if (place->kind == PLACE_REG || place->kind == PLACE_FRAME)
            root_list_add(arena, roots, place->type == IR_BYREF ? ROOT_BYREF : ROOT_REFERENCE,
                          place->kind == PLACE_REG ? place->reg : NO_REG, place->offset, 1);
    }
    root_list_end(arena, roots);
    uint32_t size = roots->count - start, last = emitter->last_live_at;
    if (start - last == size && memcmp(roots->items + last, roots->items + start, size) == 0)
        roots->count = start;
    else
        emitter->last_live_at = start;
    return emitter->last_live_at + 1;
}

void emit_safepoint(Emitter *emitter)
{
    add_site(emitter, emitter->live.count ? add_live_set(emitter) : 0);
}

/* ---- Installing ---- */

/* A look-up takes the first row that ends at or after an address, so one row serves for a run of equal sites. */
static SiteRow *make_site_rows(const Emitter *emitter, uint32_t *count)
{
    SiteRow *rows = ARENA_ARRAY(&emitter->jit->arena, SiteRow,
                                emitter->sites[SECTION_HOT].count + emitter->sites[SECTION_COLD].count);
    *count = 0;
    Site last = {0};
    for (SectionId section = SECTION_HOT; section < SECTION_DATA; section++) {
        for (uint32_t i = 0; i < emitter->sites[section].count; i++) {
            const EmittedSite *emitted = &emitter->sites[section].items[i];
            Site site = emitted->site;
            uint32_t end = assembler_offset(&emitter->as, emitted->end);
            *count -= *count && memcmp(&site, &last, sizeof site) == 0;
            rows[(*count)++] = (SiteRow){{end, site.il_offset, site.inlined, site.handler, site.live}};
            last = site;
        }
    }
    return rows;
}

static uint32_t block_offset(const Emitter *emitter, const Block *block)
{
    return block ? assembler_offset(&emitter->as, emitter->as.labels.items[block->id]) : 0;
}

static uint8_t *write_handlers(const Emitter *emitter, CodeHandler *to)
{
    for (uint32_t i = 0; i < emitter->jit->handlers.count; i++) {
        const Handler *handler = emitter->jit->handlers.items[i];
        *to++ = (CodeHandler){.entry = block_offset(emitter, handler->entry),
                              .filter = block_offset(emitter, handler->filter),
                              .catch_type = (uint32_t)(uintptr_t)handler->catch_type,
                              .state = handler->state ? handler->state->offset : 0,
                              .outer = handler->outer ? handler->outer->id + 1 : 0,
                              .kind = handler->kind,
                              .inlined = handler->site ? handler->site->id + 1 : 0};
    }
    return (uint8_t *)to;
}

static uint8_t *write_inlines(const Jit *jit, CodeInline *to)
{
    for (uint32_t i = 0; i < jit->sites.count; i++) {
        const InlineSite *site = jit->sites.items[i];
        *to++ = (CodeInline){(uint32_t)(uintptr_t)site->method, site->caller ? site->caller->id + 1 : 0,
                             site->caller_il_offset};
    }
    return (uint8_t *)to;
}

Code *emit_finish(Emitter *emitter)
{
    Jit *jit = emitter->jit;
    Assembler *as = &emitter->as;
    as->sections[SECTION_HOT].fixups.items[0].target =
        align_up(emitter->frame_bytes, STACK_ALIGNMENT) + emitter->outgoing_bytes - emitter->pushed_bytes;
    uint32_t code_bytes = align_up(assembler_link(as), _Alignof(CodeHandler)), site_count;
    const SiteRow *rows = make_site_rows(emitter, &site_count);
    for (uint32_t i = 0; i < emitter->known_calls.count; i++) {
        const struct EmittedCall *call = &emitter->known_calls.items[i];
        VECTOR_PUSH(&jit->arena, jit->known_calls, (struct KnownCall){assembler_offset(as, call->end), call->callee});
    }
    Code header = {.method = jit->method,
                   .handlers_offset = sizeof(Code) + code_bytes,
                   .saved = (uint32_t)(emitter->saved >> FIRST_CALLEE_SAVED),
                   .handler_count = jit->handlers.count,
                   .inline_count = jit->sites.count,
                   .data_words = MIN((code_bytes - as->sections[SECTION_DATA].base) / sizeof(uint32_t), MAX_DATA_WORDS),
                   .is_optimized = jit->optimizing,
                   .is_osr = jit->is_osr};
    uint32_t site_bytes = code_plan_sites(&header, rows, site_count);

    /* Sites are written and read four bytes at a time, so that many must follow them. */
    Code *writable,
        *code = (as->needs_whole_lines ? code_allocate_on_line : code_allocate)(
            header.handlers_offset + header.handler_count * sizeof(CodeHandler) +
                header.inline_count * sizeof(CodeInline) + site_bytes + MAX(emitter->roots.count, sizeof(uint32_t)),
            &writable);
    if (!code)
        jit_fail(jit, ERR_OUT_OF_MEMORY, "There is no room left for compiled code.");
    code_set_header(writable, &header);
    assembler_copy(as, (uint8_t *)(writable + 1));
    uint8_t *next = write_handlers(emitter, (CodeHandler *)((uint8_t *)writable + header.handlers_offset));
    next = write_inlines(jit, (CodeInline *)next);
    code_write_sites(&header, rows, next);
    memcpy(next + site_bytes, emitter->roots.items, emitter->roots.count);
    __builtin___clear_cache((char *)code, (char *)code + header.handlers_offset);
    if (TARGET_SYNCS_CODE)
        thread_sync_code();
    return code;
}
