/* vm/jit/opt/pipeline.c - the optimizer's passes, in order. */
#include "vm/jit/opt/allocation.h"
#include "vm/jit/opt/passes.h"
#include "vm/runtime/options.h"

static bool is_disabled(const char *name)
{
    size_t length = strlen(name);
    for (const char *item = options.disabled_passes; item; item = strchr(item, ',')) {
        item += *item == ',';
        if (strncmp(item, name, length) == 0 && (item[length] == ',' || item[length] == '\0'))
            return true;
    }
    return false;
}

static bool run_pass(Jit *jit, const char *name, bool (*pass)(Jit *))
{
    if (is_disabled(name))
        return false;
    bool changed = pass(jit);
    if (CLIVM_DEBUG)
        verify_graph(jit, name);
    if (changed)
        jit_dump_ir(jit, name);
    return changed;
}

#define RUN(pass) run_pass(jit, #pass, pass)

static void tidy(Jit *jit)
{
    RUN(simplify_instructions);
    RUN(remove_dead_code);
    RUN(clean_graph);
}

/* Each round can free the slots whose addresses the one before it took out of other slots. */
static void promote_all(Jit *jit)
{
    enum { MAX_ROUNDS = 6 };
    for (uint32_t round = 0; round < MAX_ROUNDS && RUN(promote_slots); round++)
        tidy(jit);
}

void optimizer_run_passes(Jit *jit)
{
    RUN(clean_graph);
    promote_all(jit);
    tidy(jit);
}

struct Code *optimizer_compile(Jit *jit)
{
    graph_begin(jit);
    if (CLIVM_DEBUG)
        verify_graph(jit, "import");
    optimizer_run_passes(jit);
    lay_out_blocks(jit);
    graph_drop_unused_slots(jit);
    jit_dump_ir(jit, "lay_out_blocks");
    return generate_code(jit, ALLOCATABLE_INTEGERS | ALLOCATABLE_FLOATS);
}
