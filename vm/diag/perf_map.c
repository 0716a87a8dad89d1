#include "vm/diag/perf_map.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "vm/base/events.h"
#include "vm/base/log_file.h"
#include "vm/code/code.h"
#include "vm/runtime/thread.h"

static FILE *perf_map;

static void open_perf_map(void)
{
    char path[40];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    unlink(path);
    perf_map = log_file_open(path, O_EXCL | O_APPEND, 0644);
    if (!perf_map)
        fprintf(stderr, "clivm: cannot write %s: %s; perf will show no names\n", path, strerror(errno));
}

static void add_code(UNUSED const struct Jit *jit, const Code *code, UNUSED const struct ImportResult *import)
{
    KEEP_ERRNO;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_perf_map);
    if (!perf_map)
        return;
    Text name = {0};
    method_format_name(&name, code->method);
    for (size_t i = 0; i < name.length; i++)
        if (name.data[i] == '\n')
            name.data[i] = ' ';
    const char *tier = !code->is_optimized ? "baseline" : code->is_osr ? "osr" : "optimized";
    fprintf(perf_map, "%" PRIxPTR " %x %s [%s]\n", (uintptr_t)(code + 1), code_size(code), text_string(&name), tier);
    text_free(&name);
}

void perf_map_subscribe(void)
{
    static Subscriber subscriber = {.code_emitted = add_code};
    events_subscribe(&subscriber);
}
