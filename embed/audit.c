/* embed/audit.c - libclivm-audit.so, which the dynamic linker loads into every process below `clivm --with`.
 *
 * Whatever starts .NET, and from whichever installation, ends by loading a file named libcoreclr.so. This gives it the
 * one that lies beside this library instead. The exception is a self-contained single-file program, which has CoreCLR
 * linked in; its process is replaced with the clivm command. See rtld-audit(7).
 *
 * It uses nothing of the VM, so that other programs pay only for a second copy of the C library. */
#include "cmd/with.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

enum { EXIT_CANNOT_START = 125 };

static struct {
    int count;
    char **words, **variables;
} command_line;

__attribute__((constructor)) static void note_command_line(int argc, char **argv, char **envp)
{
    command_line.count = argc;
    command_line.words = argv;
    command_line.variables = envp;
}

/* `path` has PATH_MAX bytes. LD_AUDIT names this library by its absolute path. */
static char *beside(char *path, const char *name)
{
    Dl_info self;
    const char *slash = dladdr(&command_line, &self) ? strrchr(self.dli_fname, '/') : NULL;
    (void)snprintf(path, PATH_MAX, "%.*s/%s", slash ? (int)(slash - self.dli_fname) : 0, slash ? self.dli_fname : "",
                   name);
    return path;
}

EXPORTED unsigned int la_version(unsigned int version)
{
    return MIN(version, LAV_CURRENT);
}

/* The linker holds its lock, and copies the result. */
EXPORTED char *la_objsearch(const char *name, UNUSED uintptr_t *cookie, unsigned int flag)
{
    static char path[PATH_MAX];
    const char *slash = strrchr(name, '/');
    bool is_runtime = flag == LA_SER_ORIG && string_equals(slash ? slash + 1 : name, WITH_RUNTIME_FILE);
    return is_runtime ? beside(path, WITH_RUNTIME_FILE) : (char *)name;
}

/* CoreCLR exports this symbol for debuggers. The linker has relocated the addresses of the dynamic section. */
static bool contains_coreclr(const struct link_map *executable)
{
    static const char symbol[] = "\0DotNetRuntimeInfo";
    const char *names = NULL;
    size_t size_bytes = 0;
    for (const ElfW(Dyn) *entry = executable->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB)
            names =
                (const char *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < executable->l_addr ? executable->l_addr : 0));
        else if (entry->d_tag == DT_STRSZ)
            size_bytes = entry->d_un.d_val;
    }
    return names && memmem(names, size_bytes, symbol, sizeof symbol);
}

/* Comes just before `main`. A cookie starts as the address of its object's link map. */
EXPORTED void la_preinit(uintptr_t *cookie)
{
    if (!contains_coreclr((const struct link_map *)*cookie))
        return;
    char clivm[PATH_MAX], program[PATH_MAX];
    char **words = calloc((size_t)command_line.count + 3, sizeof *words);
    beside(clivm, WITH_COMMAND_FILE);
    if (words && realpath("/proc/self/exe", program)) {
        words[0] = clivm;
        words[1] = program;
        for (int i = 1; i < command_line.count; i++)
            words[i + 1] = command_line.words[i];
        execve(clivm, words, command_line.variables);
    }
    (void)dprintf(STDERR_FILENO, "clivm: %s: cannot be started on %s: %s; install clivm again\n", command_line.words[0],
                  clivm, strerror(errno));
    _exit(EXIT_CANNOT_START);
}
