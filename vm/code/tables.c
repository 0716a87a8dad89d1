/* vm/code/tables.c - writes and reads the sites and the lists of roots. */
#include "vm/base/arena.h"
#include "vm/code/code.h"

/* ---- Sites ---- */

static inline uint32_t column_width(const Code *code, SiteColumn column)
{
    return code->column_widths >> column * SITE_WIDTH_BITS & ((1u << SITE_WIDTH_BITS) - 1);
}

static inline uint32_t row_bytes(const Code *code)
{
    uint32_t bytes = 0;
    for (SiteColumn column = 0; column < SITE_COLUMNS; column++)
        bytes += column_width(code, column);
    return bytes;
}

static inline const uint8_t *first_row(const Code *code)
{
    return (const uint8_t *)code_inline(code, code->inline_count + 1u);
}

uint32_t code_plan_sites(Code *code, const SiteRow *rows, uint32_t count)
{
    SiteRow bits = {0};
    for (uint32_t i = 0; i < count; i++)
        for (SiteColumn column = 0; column < SITE_COLUMNS; column++)
            bits.columns[column] |= rows[i].columns[column];
    code->site_count = count;
    code->column_widths = 0;
    for (SiteColumn column = 0; column < SITE_COLUMNS; column++) {
        uint32_t width = bits.columns[column] ? 4 - __builtin_clz(bits.columns[column]) / 8 : 0;
        code->column_widths |= width << column * SITE_WIDTH_BITS;
    }
    return count * row_bytes(code);
}

void code_write_sites(const Code *code, const SiteRow *rows, uint8_t *to)
{
    for (uint32_t i = 0; i < code->site_count; i++) {
        for (SiteColumn column = 0; column < SITE_COLUMNS; column++) {
            memcpy(to, &rows[i].columns[column], sizeof(uint32_t));
            to += column_width(code, column);
        }
    }
}

static inline uint32_t read_cell(const uint8_t *cell, uint32_t width)
{
    uint32_t value;
    memcpy(&value, cell, sizeof value);
    return value & (uint32_t)((1ULL << 8 * width) - 1);
}

static inline SiteRow read_row(const Code *code, const uint8_t *cell)
{
    SiteRow row;
    for (SiteColumn column = 0; column < SITE_COLUMNS; column++) {
        row.columns[column] = read_cell(cell, column_width(code, column));
        cell += column_width(code, column);
    }
    return row;
}

SiteRow code_site_row(const Code *code, uint32_t index)
{
    return read_row(code, first_row(code) + (size_t)index * row_bytes(code));
}

Site code_site(const Code *code, uintptr_t return_address)
{
    const uint8_t *rows = first_row(code);
    uint32_t offset = (uint32_t)(return_address - (uintptr_t)code_entry(code));
    uint32_t stride = row_bytes(code), end_width = column_width(code, SITE_END), low = 0, high = code->site_count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (read_cell(rows + (size_t)middle * stride, end_width) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == code->site_count)
        return (Site){0};

    SiteRow row = read_row(code, rows + (size_t)low * stride);
    const uint32_t *columns = row.columns;
    return (Site){columns[SITE_IL_OFFSET], columns[SITE_INLINED], columns[SITE_HANDLER], columns[SITE_LIVE]};
}

/* ---- Roots ----
 *
 * A root is the number `where << 4 | kind << 2 | form`. In the frame, `where` counts words, with its sign in the lowest
 * bit. A run is followed by its length. */

typedef enum { FORM_END, FORM_REGISTER, FORM_WORD, FORM_RUN } RootForm;

static void add_number(Arena *arena, RootList *list, uint32_t number)
{
    for (; number >= 0x80; number >>= 7)
        VECTOR_PUSH(arena, *list, (uint8_t)(number | 0x80));
    VECTOR_PUSH(arena, *list, (uint8_t)number);
}

static inline uint32_t read_number(const uint8_t **next)
{
    uint32_t number = 0;
    for (uint32_t shift = 0;; shift += 7) {
        uint32_t byte = *(*next)++;
        number |= (byte & 0x7F) << shift;
        if (LIKELY(byte < 0x80))
            return number;
    }
}

void root_list_add(Arena *arena, RootList *list, RootKind kind, Reg reg, int32_t offset, uint32_t words)
{
    int32_t word = offset / POINTER_SIZE;
    uint32_t where = reg != NO_REG ? reg : word < 0 ? (uint32_t)~word << 1 | 1 : (uint32_t)word << 1;
    RootForm form = reg != NO_REG ? FORM_REGISTER : words == 1 ? FORM_WORD : FORM_RUN;
    add_number(arena, list, where << 4 | kind << 2 | form);
    if (form == FORM_RUN)
        add_number(arena, list, words);
}

void root_list_end(Arena *arena, RootList *list)
{
    add_number(arena, list, FORM_END);
}

static void visit_list(const uint8_t *next, uint8_t *frame, uintptr_t *const *regs, RootVisitor *visitor)
{
    for (uint32_t number; (number = read_number(&next)) != FORM_END;) {
        RootForm form = number & 3;
        uint32_t where = number >> 4, words = form == FORM_RUN ? read_number(&next) : 1;
        int32_t word = where & 1 ? ~(int32_t)(where >> 1) : (int32_t)(where >> 1);
        void **slot = form == FORM_REGISTER ? (void **)regs[where] : (void **)frame + word;
        for (; words; words--, slot++)
            if (*slot)
                visitor->visit(visitor, slot, number >> 2 & 3);
    }
}

static const uint8_t *first_list(const Code *code)
{
    return first_row(code) + (size_t)code->site_count * row_bytes(code);
}

const uint8_t *code_frame_states(const Code *code)
{
    const uint8_t *next = first_list(code);
    while (read_number(&next) != FORM_END) /* a run's length is never 0 */
        continue;
    return next;
}

void code_visit_roots(const Code *code, Site site, uint8_t *frame, uintptr_t *const *regs, RootVisitor *visitor)
{
    const uint8_t *lists = first_list(code);
    if (site.handler != IN_FILTER)
        visit_list(lists, frame, regs, visitor);
    if (site.live)
        visit_list(lists + site.live - 1, frame, regs, visitor);
}
