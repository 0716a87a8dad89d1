#include "vm/code/views.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "vm/base/error.h"
#include "vm/base/options.h"

static bool map_view(uint8_t **view, size_t size_bytes, int protection, int flags, int file)
{
    void *memory = mmap(*view, size_bytes, protection, MAP_SHARED | flags | (*view ? MAP_FIXED : 0), file, 0);
    if (memory != MAP_FAILED)
        *view = memory;
    return memory != MAP_FAILED;
}

static bool map_file(CodeViews *views)
{
    int file = memfd_create("clivm-code", MFD_CLOEXEC);
    if (file < 0)
        return false;
    bool is_mapped = ftruncate(file, (off_t)views->size_bytes) == 0 &&
                     map_view(&views->executable, views->size_bytes, PROT_READ | PROT_EXEC, 0, file) &&
                     map_view(&views->writable, views->size_bytes, PROT_READ | PROT_WRITE, 0, file);
    close(file);
    return is_mapped;
}

/* With an old size of 0, mremap makes a second view of shared memory. */
static bool map_anonymous(CodeViews *views)
{
    if (!map_view(&views->executable, views->size_bytes, PROT_READ | PROT_EXEC, MAP_ANONYMOUS | MAP_NORESERVE, -1))
        return false;
    int flags = MREMAP_MAYMOVE | (views->writable ? MREMAP_FIXED : 0);
    views->writable = mremap(views->executable, 0, views->size_bytes, flags, views->writable);
    return views->writable != MAP_FAILED && mprotect(views->writable, views->size_bytes, PROT_READ | PROT_WRITE) == 0;
}

/* A file is preferred, because emulators cannot map anonymous memory twice. But a seccomp filter may deny
 * memfd_create, and perf consults a process's map of names only for anonymous memory. */
void code_views_map(CodeViews *views)
{
    if ((options.perf_map || !map_file(views)) && !map_anonymous(views))
        fatal("cannot map memory for compiled code: %s; %s", strerror(errno),
              options.perf_map ? "leave out --perf-map" : "allow executable shared memory, or raise `ulimit -v`");
}

/* To the kernel, remapping in place changes nothing. qemu, which sees no write through the other view, takes it for a
 * new mapping. */
void code_views_refresh(const CodeViews *views)
{
    madvise(views->executable, views->size_bytes, MADV_DONTNEED);
    mremap(views->executable, views->size_bytes, views->size_bytes, 0);
}
