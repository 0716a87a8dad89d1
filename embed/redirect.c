/* embed/redirect.c - libclivm-redirect.so, which the dynamic linker loads into every process below `clivm --with`.
 *
 * Whatever starts .NET, and from whichever installation, ends by loading a file named libcoreclr.so. This gives it the
 * one that lies beside this library instead. The exception is a self-contained single-file program, which has CoreCLR
 * linked in; its process is replaced with the clivm command.
 *
 * With glibc it is an auditor, see rtld-audit(7), because a wrapper of dlopen would change whose RUNPATH is searched.
 * musl has no auditors, and its dlopen does not mind who calls, so there it is preloaded.
 *
 * It uses nothing of the VM, so that other programs pay little for it. */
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

/* CoreCLR exports this symbol for debuggers. */
#define CORECLR_SYMBOL "DotNetRuntimeInfo"

/* `path` has PATH_MAX bytes. --with names this library by its absolute path. */
static char *beside(char *path, const char *name)
{
    Dl_info self;
    const char *slash = dladdr((void *)beside, &self) ? strrchr(self.dli_fname, '/') : NULL;
    (void)snprintf(path, PATH_MAX, "%.*s/%s", slash ? (int)(slash - self.dli_fname) : 0, slash ? self.dli_fname : "",
                   name);
    return path;
}

static const char *redirect(char *path, const char *name)
{
    const char *slash = name ? strrchr(name, '/') : NULL;
    return name && string_equals(slash ? slash + 1 : name, WITH_RUNTIME_FILE) ? beside(path, WITH_RUNTIME_FILE) : name;
}

static _Noreturn void restart_on_clivm(int argc, char **argv, char **variables)
{
    char clivm[PATH_MAX], program[PATH_MAX];
    char **words = calloc((size_t)argc + 3, sizeof *words);
    beside(clivm, WITH_COMMAND_FILE);
    if (words && realpath("/proc/self/exe", program)) {
        words[0] = clivm;
        words[1] = program;
        for (int i = 1; i < argc; i++)
            words[i + 1] = argv[i];
        execve(clivm, words, variables);
    }
    (void)dprintf(STDERR_FILENO, "clivm: %s: cannot be started on %s: %s; install clivm again\n", argv[0], clivm,
                  strerror(errno));
    _exit(EXIT_CANNOT_START);
}

#ifdef __GLIBC__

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

EXPORTED unsigned int la_version(unsigned int version)
{
    return MIN(version, LAV_CURRENT);
}

/* The linker holds its lock, and copies the result. */
EXPORTED char *la_objsearch(const char *name, UNUSED uintptr_t *cookie, unsigned int flag)
{
    static char path[PATH_MAX];
    return (char *)(flag == LA_SER_ORIG ? redirect(path, name) : name);
}

/* The linker has relocated the addresses of the dynamic section. */
static bool contains_coreclr(const struct link_map *executable)
{
    static const char symbol[] = "\0" CORECLR_SYMBOL;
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
    if (contains_coreclr((const struct link_map *)*cookie))
        restart_on_clivm(command_line.count, command_line.words, command_line.variables);
}

#else

typedef void *Open(const char *name, int flags);
typedef int StartMain(void *entry, int argc, char **argv, void *init, void *fini, void *linker_fini, void *stack_end);

EXPORTED void *dlopen(const char *name, int flags)
{
    char path[PATH_MAX];
    return ((Open *)dlsym(RTLD_NEXT, "dlopen"))(redirect(path, name), flags);
}

/* musl gives a constructor no arguments, but every program begins with this call. */
EXPORTED int __libc_start_main(void *entry, int argc, char **argv, void *init, void *fini, void *linker_fini,
                               void *stack_end)
{
    if (dlsym(RTLD_DEFAULT, CORECLR_SYMBOL))
        restart_on_clivm(argc, argv, argv + argc + 1);
    (void)dlerror();
    return ((StartMain *)dlsym(RTLD_NEXT, "__libc_start_main"))(entry, argc, argv, init, fini, linker_fini, stack_end);
}

#endif
