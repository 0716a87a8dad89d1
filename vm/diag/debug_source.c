/* vm/diag/debug_source.c - a baseline method's lines, scopes and variables, from its PDB, as one DWARF unit.
 *
 * Under --debug every instruction has a site, so the sites divide the code into stretches of one IL offset each. */
#include "arch/tools.h"
#include "loader/pdb.h"
#include "vm/base/dwarf.h"
#include "vm/binder/assembly.h"
#include "vm/diag/debug.h"

typedef struct {
    uint32_t start, end, il_offset;
    bool is_prologue;
    SourcePosition position;
} Stretch;

typedef struct {
    DebugSections *sections;
    const Code *code;
    const ImportResult *import;
    Method *method;
    const Image *pdb;
    uint32_t arg_count;
    Arena arena;
    VECTOR(Stretch) stretches;
    VECTOR(Token) documents;
    DebugTypes types;
} Unit;

/* ---- Lines ---- */

/* Code before the first visible statement, such as a state machine's dispatch, is counted to that statement. */
static bool find_position(const Unit *unit, uint32_t il_offset, SourcePosition *position)
{
    for (; il_offset < unit->import->il_bytes; il_offset++)
        if (pdb_find_position(unit->pdb, unit->method->token, il_offset, position))
            return true;
    return false;
}

static bool find_stretches(Unit *unit)
{
    SourcePosition first;
    if (!pdb_find_position(unit->pdb, unit->method->token, UINT32_MAX, &first) || !find_position(unit, 0, &first))
        return false;
    for (uint32_t i = 0, start = 0; i < unit->code->site_count; i++) {
        SiteRow row = code_site_row(unit->code, i);
        Stretch stretch = {start, row.columns[SITE_END], row.columns[SITE_IL_OFFSET], false, first};
        if (stretch.end == start)
            continue;
        stretch.is_prologue = stretch.il_offset == IL_OFFSET_OF_PROLOGUE;
        if (!stretch.is_prologue)
            pdb_find_position(unit->pdb, unit->method->token, stretch.il_offset, &stretch.position);
        VECTOR_PUSH(&unit->arena, unit->stretches, stretch);
        start = stretch.end;
    }
    return unit->stretches.count > 0;
}

/* From 1. */
static uint32_t file_number(Unit *unit, Token document)
{
    for (uint32_t i = 0; i < unit->documents.count; i++)
        if (unit->documents.items[i] == document)
            return i + 1;
    VECTOR_PUSH(&unit->arena, unit->documents, document);
    return unit->documents.count;
}

/* A program that was built on Windows has its paths written that way. */
static void put_path(Text *out, const Unit *unit, Token document)
{
    Text path = {0};
    pdb_format_document(&path, unit->pdb, document);
    for (size_t i = 0; i < path.length; i++)
        if (path.data[i] == '\\')
            path.data[i] = '/';
    dwarf_put_string(out, *text_string(&path) ? text_string(&path) : "?");
    text_free(&path);
}

static void write_line_header(Unit *unit)
{
    /* Instruction length, operations in each, is_stmt, line base and range (no special opcode is used), the first
     * special opcode, the operands of each standard one, and no folders. */
    static const char parameters[] = {1, 1, 1, 0, 1, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0};
    Text *out = &unit->sections->line;
    dwarf_put(out, DWARF_VERSION, 2);
    size_t header = dwarf_reserve(out);
    text_add_bytes(out, parameters, sizeof parameters);
    for (uint32_t i = 0; i < unit->stretches.count; i++)
        file_number(unit, unit->stretches.items[i].position.document);
    for (uint32_t i = 0; i < unit->documents.count; i++) {
        put_path(out, unit, unit->documents.items[i]);
        dwarf_put(out, 0, 3); /* folder, time and size */
    }
    dwarf_put(out, 0, 1);
    dwarf_patch_length(out, header);
}

static void put_extended(Text *out, uint8_t opcode, uint64_t operand, uint32_t operand_bytes)
{
    dwarf_put(out, 0, 1);
    dwarf_put_unsigned(out, 1 + operand_bytes);
    dwarf_put(out, opcode, 1);
    dwarf_put(out, operand, operand_bytes);
}

/* Returns the offset of the first statement. */
static uint32_t write_lines(Unit *unit)
{
    Text *out = &unit->sections->line;
    size_t length = dwarf_reserve(out);
    write_line_header(unit);
    put_extended(out, DW_LNE_SET_ADDRESS, debug_code_start(unit->code), POINTER_SIZE);
    Stretch last = {.position.line = 1, .is_prologue = true};
    uint32_t first_statement = 0;
    for (const Stretch *next = unit->stretches.items; next < unit->stretches.items + unit->stretches.count; next++) {
        bool ends_prologue = last.is_prologue && !next->is_prologue;
        if (!ends_prologue && next->position.line == last.position.line &&
            next->position.document == last.position.document)
            continue;
        dwarf_put(out, DW_LNS_ADVANCE_PC, 1);
        dwarf_put_unsigned(out, next->start - last.start);
        dwarf_put(out, DW_LNS_ADVANCE_LINE, 1);
        dwarf_put_signed(out, (int64_t)next->position.line - last.position.line);
        dwarf_put(out, DW_LNS_SET_FILE, 1);
        dwarf_put_unsigned(out, file_number(unit, next->position.document));
        if (ends_prologue) {
            dwarf_put(out, DW_LNS_SET_PROLOGUE_END, 1);
            first_statement = next->start;
        }
        dwarf_put(out, DW_LNS_COPY, 1);
        last = *next;
    }
    dwarf_put(out, DW_LNS_ADVANCE_PC, 1);
    dwarf_put_unsigned(out, code_size(unit->code) - last.start);
    put_extended(out, DW_LNE_END_SEQUENCE, 0, 0);
    dwarf_patch_length(out, length);
    return first_statement;
}

/* ---- Variables ---- */

static void put_location(Text *out, uint8_t operation, int32_t offset)
{
    Text expression = {0};
    dwarf_put(&expression, operation, 1);
    dwarf_put_signed(&expression, offset);
    dwarf_put_unsigned(out, expression.length);
    text_add_bytes(out, expression.data, expression.length);
    text_free(&expression);
}

/* One that the code never mentions has no place, and is left out. */
static void write_variable(Unit *unit, uint32_t index, const char *name)
{
    if (index >= unit->import->described_count || !unit->import->variables[index] || !*name)
        return;
    Text *out = &unit->sections->info;
    dwarf_put(out, index < unit->arg_count ? ENTRY_ARGUMENT : ENTRY_LOCAL, 1);
    dwarf_put_string(out, name);
    debug_refer_to_type(&unit->types, unit->import->variable_types[index]);
    put_location(out, DW_OP_FBREG, unit->import->variables[index]->offset);
}

static void write_arguments(Unit *unit)
{
    const Image *image = method_module(unit->method)->image;
    const Signature *signature = unit->method->signature;
    unit->arg_count = signature->param_count + signature->has_this;
    if (signature->has_this)
        write_variable(unit, 0, "this");
    TokenList params = metadata_list(image, unit->method->token, LIST_PARAMS);
    for (uint32_t i = 0; i < params.count; i++) {
        uint32_t position = metadata_value(image, token_list_at(params, i), PARAM_SEQUENCE);
        if (position >= 1 && position <= signature->param_count)
            write_variable(unit, position - 1 + signature->has_this,
                           metadata_string(image, token_list_at(params, i), PARAM_NAME));
    }
}

static void write_locals(Unit *unit, Token scope)
{
    TokenList locals = metadata_list(unit->pdb, scope, LIST_LOCAL_VARIABLES);
    for (uint32_t i = 0; i < locals.count; i++) {
        Token local = token_list_at(locals, i);
        write_variable(unit, unit->arg_count + metadata_value(unit->pdb, local, LOCAL_VARIABLE_INDEX),
                       metadata_string(unit->pdb, local, LOCAL_VARIABLE_NAME));
    }
}

/* Blocks are not in the order of the IL, so a scope's code is a list of ranges. Returns the list's offset. */
static size_t write_ranges(Unit *unit, uint32_t il_start, uint32_t il_length)
{
    Text *out = &unit->sections->ranges;
    size_t list = out->length;
    const Stretch *end = unit->stretches.items + unit->stretches.count;
    for (const Stretch *first = unit->stretches.items, *past; first < end; first = past + (past == first)) {
        for (past = first; past < end && past->il_offset - il_start < il_length;)
            past++;
        if (past > first) {
            dwarf_put(out, first->start, POINTER_SIZE);
            dwarf_put(out, past[-1].end, POINTER_SIZE);
        }
    }
    dwarf_put(out, 0, POINTER_SIZE);
    dwarf_put(out, 0, POINTER_SIZE);
    return list;
}

/* The PDB lists each scope before those inside it. The outermost one is the method's own. */
static void write_scopes(Unit *unit)
{
    Text *out = &unit->sections->info;
    VECTOR(uint32_t) open_ends = {0};
    TokenList scopes = metadata_list(unit->pdb, unit->method->token, LIST_LOCAL_SCOPES);
    for (uint32_t i = 0; i < scopes.count; i++) {
        Token scope = token_list_at(scopes, i);
        uint32_t start = metadata_value(unit->pdb, scope, LOCAL_SCOPE_START);
        uint32_t length = metadata_value(unit->pdb, scope, LOCAL_SCOPE_LENGTH);
        for (; open_ends.count && open_ends.items[open_ends.count - 1] <= start; open_ends.count--)
            dwarf_put(out, ENTRY_END, 1);
        if (length < unit->import->il_bytes) {
            dwarf_put(out, ENTRY_SCOPE, 1);
            dwarf_put(out, write_ranges(unit, start, length), 4);
            VECTOR_PUSH(&unit->arena, open_ends, start + length);
        }
        write_locals(unit, scope);
    }
    for (; open_ends.count; open_ends.count--)
        dwarf_put(out, ENTRY_END, 1);
}

static void put_code_range(Text *out, const Code *code)
{
    dwarf_put(out, debug_code_start(code), POINTER_SIZE);
    dwarf_put_unsigned(out, code_size(code));
}

/* gdb has no C#, and C's expressions come nearest. */
static void write_info(Unit *unit, const char *name)
{
    Text *out = &unit->sections->info;
    size_t length = dwarf_reserve(out);
    dwarf_put(out, DWARF_VERSION, 2);
    dwarf_put(out, 0, 4); /* where the abbreviations are */
    dwarf_put(out, POINTER_SIZE, 1);

    dwarf_put(out, ENTRY_UNIT, 1);
    put_path(out, unit, unit->documents.items[0]);
    dwarf_put_unsigned(out, DW_LANG_C99);
    put_code_range(out, unit->code);
    dwarf_put(out, 0, 4); /* where the lines are */

    dwarf_put(out, ENTRY_METHOD, 1);
    dwarf_put_string(out, name);
    put_code_range(out, unit->code);
    put_location(out, DW_OP_BREG0 + arch_frame_description.frame_register, FRAME_BIAS);
    write_arguments(unit);
    write_scopes(unit);
    dwarf_put(out, ENTRY_END, 1);

    debug_write_types(&unit->types);
    dwarf_put(out, ENTRY_END, 1);
    dwarf_patch_length(out, length);
}

uintptr_t debug_describe_source(DebugSections *sections, const char *name, const Code *code, const ImportResult *import)
{
    Unit unit = {.sections = sections,
                 .code = code,
                 .import = import,
                 .method = code->method,
                 .pdb = module_pdb(method_module(code->method)),
                 .types.info = &sections->info};
    uintptr_t first_statement = 0;
    if (find_stretches(&unit)) {
        first_statement = debug_code_start(code) + write_lines(&unit);
        write_info(&unit, name);
        debug_write_abbreviations(&sections->abbrev);
    }
    arena_free(&unit.arena);
    return first_statement;
}
