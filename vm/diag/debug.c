/* vm/diag/debug.c - announces methods to gdb.
 *
 * gdb takes milliseconds over each object file, and more the more it has. So only a method with source gets a file of
 * its own, at once. The others wait, and go in one file when gdb may be about to need them: when the user's code is
 * compiled or reaches a statement for the first time, and otherwise after a moment. */
#include "vm/diag/debug.h"

#include <poll.h>
#include <sys/mman.h>

#include "vm/base/events.h"
#include "vm/base/lock.h"
#include "vm/base/os.h"
#include "vm/base/path.h"
#include "vm/base/table.h"
#include "vm/runtime/thread_record.h"

/* ---- gdb's JIT interface. It finds the two symbols by name, and has a breakpoint on the function. ---- */

typedef struct JitEntry {
    struct JitEntry *next, *previous;
    const char *file;
    uint64_t file_bytes;
    uintptr_t first_statement; /* clivm's own addition, for `step` in clivm-gdb.py */
} JitEntry;

enum { JIT_INTERFACE_VERSION = 1, JIT_REGISTER = 1 };

struct {
    uint32_t version, action;
    JitEntry *relevant, *first;
} __jit_debug_descriptor = {.version = JIT_INTERFACE_VERSION};

void __jit_debug_register_code(void);

__attribute__((noinline)) void __jit_debug_register_code(void)
{
    __asm__ volatile("" ::: "memory");
}

/* Under the lock. */
static void announce(Text file, uintptr_t first_statement)
{
    JitEntry *entry = checked_malloc(sizeof(JitEntry));
    *entry = (JitEntry){__jit_debug_descriptor.first, NULL, file.data, file.length, first_statement};
    if (entry->next)
        entry->next->previous = entry;
    __jit_debug_descriptor.first = __jit_debug_descriptor.relevant = entry;
    __jit_debug_descriptor.action = JIT_REGISTER;
    __jit_debug_register_code();
}

/* ---- Methods without source ---- */

enum { MAX_WAITING = 8192, WAIT_MILLISECONDS = 300 }; /* an object file has fewer than 65,280 sections */

static struct {
    Lock lock;
    Arena arena;
    VECTOR(DebugSymbol) waiting;
    _Atomic uint32_t has_waiting; /* a futex */
    bool has_timer;
    Table of_images; /* the blocks that have been named: methods with equal code share one */
} symbols = {.lock = LOCK_INIT(RANK_DEBUG_SYMBOLS)};

static void announce_waiting_locked(void)
{
    if (symbols.waiting.count)
        announce(debug_make_object_file(symbols.waiting.items, symbols.waiting.count, &(DebugSections){0}), 0);
    arena_free(&symbols.arena);
    memset(&symbols.waiting, 0, sizeof symbols.waiting);
    symbols.has_waiting = false;
}

static void announce_waiting(void)
{
    lock_acquire(&symbols.lock);
    announce_waiting_locked();
    lock_release(&symbols.lock);
}

static void *keep_announcing(UNUSED void *argument)
{
    for (;;) {
        os_futex_wait(&symbols.has_waiting, false, -1);
        poll(NULL, 0, WAIT_MILLISECONDS);
        announce_waiting();
    }
    return NULL;
}

static bool is_same(const void *item, const void *key)
{
    return item == key;
}

static void add_waiting(const Method *method, const Code *code)
{
    Text name = {0};
    method_format_name(&name, method);
    uint32_t hash = hash_mix(0, (uintptr_t)code);
    lock_acquire(&symbols.lock);
    if (code->method || !table_find(&symbols.of_images, hash, is_same, code)) {
        if (!code->method)
            table_add(&symbols.of_images, hash, (void *)code);
        VECTOR_PUSH(&symbols.arena, symbols.waiting,
                    (DebugSymbol){code, arena_string(&symbols.arena, text_string(&name))});
    }
    if (symbols.waiting.count == MAX_WAITING)
        announce_waiting_locked();
    else if (!atomic_exchange(&symbols.has_waiting, true))
        os_futex_wake(&symbols.has_waiting, 1);
    symbols.has_timer = symbols.has_timer || thread_spawn(keep_announcing, NULL, 0);
    lock_release(&symbols.lock);
    text_free(&name);
}

static void reach_statement(UNUSED Method *method, UNUSED uint32_t il_offset, UNUSED uintptr_t *cell)
{
    if (symbols.has_waiting)
        announce_waiting();
}

/* ---- Compiled code ---- */

/* The kernel lets a debugger write into a shared mapping only if the process could. */
static void allow_breakpoints(const Code *code)
{
    uintptr_t start = (uintptr_t)code & ~(os_page_size() - 1), end = (uintptr_t)code + code->block_bytes;
    static _Atomic bool warned;
    if (mprotect((void *)start, end - start, PROT_READ | PROT_WRITE | PROT_EXEC) != 0 &&
        !atomic_exchange(&warned, true))
        print_error("--debug cannot make code writable: %s; use hardware breakpoints", strerror(errno));
}

static void register_code(const Jit *jit, const Code *code, const ImportResult *import)
{
    allow_breakpoints(code);
    if (!jit->debug_points.data) {
        add_waiting(code->method, code);
        return;
    }
    /* Looking at a variable's fields must not run the program's resolve handlers, so the thread seems unknown. */
    Thread *thread = current_thread;
    current_thread = NULL;
    Text name = {0};
    DebugSections sections = {0};
    method_format_name(&name, code->method);
    uintptr_t first_statement = debug_describe_source(&sections, text_string(&name), code, import);
    current_thread = thread;
    Text file = debug_make_object_file(&(DebugSymbol){code, text_string(&name)}, 1, &sections);
    lock_acquire(&symbols.lock);
    announce_waiting_locked();
    announce(file, first_statement);
    lock_release(&symbols.lock);
    text_free(&name);
}

void debug_subscribe(void)
{
    static Subscriber subscriber = {
        .code_emitted = register_code, .code_linked = add_waiting, .debug_point_reached = reach_statement};
    events_subscribe(&subscriber);
}
