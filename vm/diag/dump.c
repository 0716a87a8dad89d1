/* vm/diag/dump.c - --dump. Each piece is written at once, so that two threads' lines do not mix. */
#include "vm/diag/dump.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "loader/opcodes.h"
#include "vm/base/events.h"
#include "vm/base/options.h"
#include "vm/diag/disassemble.h"
#include "vm/jit/ir/compilation.h"
#include "vm/types/il_source.h"
#include "vm/types/module.h"

static void write_and_free(Text *text)
{
    (void)fputs(text_string(text), options.report);
    (void)fflush(options.report);
    text_free(text);
}

/* Whether --method matches its full name, or that name from any dot or double colon on. */
static bool is_wanted(const Method *method)
{
    if (!options.method_glob)
        return true;
    Text text = {0};
    method_format_name(&text, method);
    const char *name = text_string(&text);
    bool matches = false;
    for (const char *start = name; *start && !matches; start++)
        if (start == name || start[-1] == '.' || start[-1] == ':')
            matches = fnmatch(options.method_glob, start, FNM_NOESCAPE) == 0;
    text_free(&text);
    return matches;
}

static void add_operand(Text *text, const CilInstruction *cil)
{
    switch (cil_operand_kind(cil->op)) {
    case OPERAND_NONE: break;
    case OPERAND_TOKEN:
    case OPERAND_F32:
    case OPERAND_F64: text_format(text, " 0x%08" PRIx64, (uint64_t)cil->operand); break;
    case OPERAND_BRANCH32: text_format(text, " IL_%04" PRIx64, (uint64_t)cil->operand); break;
    case OPERAND_SWITCH:
        for (uint32_t i = 0; i < cil->operand; i++)
            text_format(text, "%s IL_%04" PRIx64, i ? "," : "", (uint64_t)cil_switch_target(cil, i));
        break;
    default: text_format(text, " %" PRId64, cil->operand);
    }
}

static Bytes find_il(const Method *method)
{
    const SyntheticBody *synthetic = method->kind == METHOD_SYNTHETIC ? atomic_load(&method->source->body) : NULL;
    if (synthetic)
        return synthetic->il;
    MethodBody body;
    Error err;
    bool found = method->kind == METHOD_DEFINED && body_read(method_module(method)->image, method->token, &body, &err);
    return found ? body.il : (Bytes){0};
}

/* The heading, and the IL. */
static void dump_method(Jit *jit)
{
    if (!is_wanted(jit->method))
        return;
    jit->is_traced = true;
    Text text = {0};
    text_add(&text, "=== ");
    method_format_name(&text, jit->method);
    const char *baseline = jit->method->kind == METHOD_RESUMPTION ? "baseline, from an exit" : "baseline";
    text_format(&text, " (%s)\n", !jit->optimizing ? baseline : jit->is_osr ? "optimized, from a loop" : "optimized");
    Bytes il = options.dump & DUMP_IL ? find_il(jit->method) : (Bytes){0};
    for (CilInstruction cil = {0}; cil.next_offset < il.size && cil_decode(il, cil.next_offset, &cil);) {
        text_format(&text, "    IL_%04x  %s", cil.offset, cil_name(cil.op));
        add_operand(&text, &cil);
        text_add(&text, "\n");
    }
    write_and_free(&text);
}

static void dump_ir(Jit *jit, const char *title)
{
    if (!jit->is_traced || !(options.dump & DUMP_IR))
        return;
    Text text = {0};
    text_format(&text, "--- after %s\n", title);
    ir_print(&text, jit);
    write_and_free(&text);
}

static void dump_code(const Jit *jit, const Code *code, UNUSED const struct ImportResult *import)
{
    if (!jit->is_traced || !(options.dump & DUMP_ASM))
        return;
    Text text = {0};
    text_add(&text, "--- machine code\n");
    disassemble_code(&text, code);
    write_and_free(&text);
}

void dump_subscribe(void)
{
    static Subscriber subscriber = {
        .compilation_started = dump_method, .ir_changed = dump_ir, .code_emitted = dump_code};
    events_subscribe(&subscriber);
}
