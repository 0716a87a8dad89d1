/* vm/code/code.h - compiled code and the tables that describe it.
 *
 * A method's header, instructions and tables are one block of the code cache, in which only calls ever change
 * (vm/tier/direct_calls.h):
 *
 *     Code | instructions, constants | CodeHandler[] | CodeInline[] | sites | slot roots | frame states | live sets
 *
 * A site is a row of small numbers for an instruction that may throw or collect. Rows are sorted by where their
 * instruction ends, and each column has as many bytes as its largest number needs, which may be none. Roots and live
 * sets are lists of LEB128 numbers that end with 0.
 *
 * Baseline code reaches all that it needs through its descriptor, so methods whose blocks come out the same share one.
 * `method` is then the first of them.
 *
 * A frame has the callee-saved registers that it uses just below its frame pointer, in the order of their numbers.
 *
 * Threads: any thread may install code, and look it up without a lock, even in a signal handler. */
#pragma once

#include "arch/abi.h"
#include "gc/visitor.h"

typedef enum { SITE_END, SITE_IL_OFFSET, SITE_INLINED, SITE_HANDLER, SITE_LIVE, SITE_COLUMNS } SiteColumn;

enum { CODE_ALIGNMENT = 16, CODE_LINE_BYTES = 64, SITE_WIDTH_BITS = 3 };

typedef struct Code {
    _Alignas(
        CODE_ALIGNMENT) Method *method;    /* NULL in a native image; and for a thunk, or a block that is not filled */
    uint32_t block_bytes, handlers_offset; /* both from the start of this header */
    uint32_t site_count;
    uint32_t saved; /* a RegSet, shifted down by FIRST_CALLEE_SAVED */
    uint16_t handler_count, inline_count;
    uint16_t column_widths;   /* SITE_WIDTH_BITS for each */
    uint16_t data_words : 13; /* the 32-bit constants after the instructions, or as many as this can count */
    /* With `is_osr`, the code takes over from the frame that calls it: for a loop, or after an exit. */
    uint16_t is_optimized : 1, is_osr : 1, is_free : 1;
} Code;

_Static_assert(CALLEE_SAVED >> FIRST_CALLEE_SAVED <= UINT32_MAX, "Code.saved holds them all");

/* A baseline frame saves CELLS_REG alone, and has its descriptor next. */
enum { BASELINE_METHOD_OFFSET = -2 * POINTER_SIZE };

enum { HANDLER_INLINED_BITS = 13 };

/* Handlers and inlined calls are numbered from 1, so that 0 is none. A call's number is above its caller's. */
typedef struct {
    uint32_t entry, filter; /* offsets among the instructions */
    uint32_t catch_type;    /* the address of a Type */
    int32_t state;          /* the frame offset of its UnwindState */
    uint16_t outer;
    uint16_t kind : 3;                       /* a ClauseKind */
    uint16_t inlined : HANDLER_INLINED_BITS; /* the call that a catch or a filter belongs to */
} CodeHandler;

/* What a frame keeps for each of its handlers. */
typedef struct {
    Object *exception;                     /* NULL unless the handler or the filter is running for it */
    uintptr_t target_frame, target_clause; /* the unwinder's: where the second pass ends */
} UnwindState;

typedef struct {
    uint32_t method; /* the address of a descriptor */
    uint32_t caller, caller_il_offset;
} CodeInline;

/* In the handler column. An exception ends a filter, whatever clauses lie around it. */
enum { IN_FILTER = 0xFFFF };

typedef struct {
    uint32_t il_offset, inlined, handler;
    uint32_t live; /* 1 + the offset of its live set, from the slot roots; 0 for the empty set */
} Site;

/* ---- The cache ---- */

/* Room for a block of `block_bytes`: the caller fills it through `*writable`. NULL when the cache is full. */
Code *code_allocate(uint32_t block_bytes, Code **writable);
/* Likewise, with the instructions at a multiple of CODE_LINE_BYTES unless the cache is full, or full of holes. */
Code *code_allocate_on_line(uint32_t block_bytes, Code **writable);
/* Completes `header` with the size of the block, and stores it there. Other threads' allocations read headers. */
void code_set_header(Code *writable, Code *header);
/* For a block that is filled and has never run. If a recent one that was offered here differs only in its `method`,
 * frees this one and returns that; otherwise returns this one. */
const Code *code_share(const Code *code);
/* Copies instructions that have no tables and no managed frame. NULL when the cache is full. Where
 * TARGET_SYNCS_CODE, thread_sync_code must follow before another thread gets the result. */
void *code_install_thunk(Bytes instructions);
void code_free_thunk(const void *entry); /* with the world stopped */
/* The managed code that `pc` lies in, or NULL. */
const Code *code_find(uintptr_t pc);
size_t code_used_bytes(void);
/* If the cache is large, moves its next 2 MiB to a huge page, to spare misses in the TLB. May take milliseconds. */
void code_use_huge_pages(void);
/* For a snapshot: the cache is to lie in this range. Before any block is allocated. */
void code_place_cache(void *memory, size_t size_bytes);
/* Frees each method's block that `keep` does not want, and gives the pages back. With the world stopped. */
void code_sweep(bool (*keep)(const Code *code, void *data), void *data);

/* The block of the cache that has this entry point. NULL for one elsewhere, such as a stub's or a native image's. */
const Code *code_at_entry(const void *entry);
uint32_t code_cache_offset(const void *address);
/* For changing instructions with the world stopped. Call the second afterwards. */
uint8_t *code_cache_writable(uint32_t offset);
void code_cache_finish_writing(void);

/* Blocks that lie outside the cache, in a native image. */
typedef struct {
    Bytes blocks;
    const uint32_t *starts; /* the offset of each block, ascending */
    uint32_t count;
} CodeSpan;

/* Makes code_find know the blocks, for good. False if there are too many spans. One thread at a time. */
bool code_add_span(CodeSpan span);
const Code *code_find_in_span(CodeSpan span, uintptr_t pc); /* NULL if `pc` lies elsewhere */

static inline const void *code_entry(const Code *code)
{
    return (const uint8_t *)(code + 1) + CODE_ADDRESS_BIT;
}

/* Of the instructions and their constants. */
static inline uint32_t code_size(const Code *code)
{
    return code->handlers_offset - (uint32_t)sizeof(Code);
}

/* ---- The tables ---- */

static inline const CodeHandler *code_handler(const Code *code, uint32_t number)
{
    return (const CodeHandler *)((const uint8_t *)code + code->handlers_offset) + (number - 1);
}

static inline const CodeInline *code_inline(const Code *code, uint32_t number)
{
    return (const CodeInline *)code_handler(code, code->handler_count + 1u) + (number - 1);
}

typedef struct {
    uint32_t columns[SITE_COLUMNS];
} SiteRow;

/* Sets `site_count` and `column_widths`, and returns the bytes that code_write_sites will write. */
uint32_t code_plan_sites(Code *code, const SiteRow *rows, uint32_t count);
/* May write up to four bytes more. */
void code_write_sites(const Code *code, const SiteRow *rows, uint8_t *to);

SiteRow code_site_row(const Code *code, uint32_t index);

/* The site that a return address belongs to; all zeros past the last one. */
Site code_site(const Code *code, uintptr_t return_address);

/* A list of roots, being written. A root is in the register `reg`, or if that is NO_REG, in `words` words of frame. */
typedef struct {
    uint8_t *items;
    uint32_t count, capacity;
} RootList;

struct Arena;
void root_list_add(struct Arena *arena, RootList *list, RootKind kind, Reg reg, int32_t offset, uint32_t words);
void root_list_end(struct Arena *arena, RootList *list);

/* Those of its exits, encoded: see vm/jit/ir/frame_state.h. */
const uint8_t *code_frame_states(const Code *code);

/* Visits the slots of a frame, unless the site is in a filter, and the site's live values. `regs` says where each
 * register's value is kept. */
void code_visit_roots(const Code *code, Site site, uint8_t *frame, uintptr_t *const *regs, RootVisitor *visitor);
