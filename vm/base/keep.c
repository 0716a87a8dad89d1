#include "vm/base/keep.h"

#include <stdlib.h>

#include "vm/base/arena.h"
#include "vm/base/os.h"

/* The linker defines these around the section, and around the whole executable. */
extern uint8_t kept_start[] __asm__("__start_clivm_kept"), kept_end[] __asm__("__stop_clivm_kept");
extern const uint8_t executable_start[] __asm__("__ehdr_start"), executable_end[] __asm__("_end");

static uintptr_t range_start, range_bytes;
static bool is_making;

/* The section must exist in whatever links this file. */
static KEPT __attribute__((used)) uint8_t placeholder;

Bytes keep_variables(void)
{
    return (Bytes){kept_start, (uint32_t)(kept_end - kept_start)};
}

void keep_adopt(const void *memory, size_t size_bytes)
{
    range_start = (uintptr_t)memory;
    range_bytes = size_bytes;
}

void keep_begin(void *memory, size_t size_bytes)
{
    keep_adopt(memory, size_bytes);
    is_making = true;
}

bool keep_is_making(void)
{
    return is_making;
}

static bool lies_between(const void *address, const uint8_t *start, const uint8_t *end)
{
    return (uintptr_t)address - (uintptr_t)start < (uintptr_t)(end - start);
}

bool keep_has(const void *address)
{
    return (uintptr_t)address - range_start < range_bytes || lies_between(address, kept_start, kept_end);
}

bool keep_may_point_at(const void *address)
{
    return keep_has(address) || lies_between(address, executable_start, executable_end);
}

void *keepable_alloc(size_t size_bytes)
{
    return is_making ? permanent_alloc(size_bytes) : checked_calloc(size_bytes, 1);
}

void keepable_free(void *memory)
{
    if ((uintptr_t)memory - range_start >= range_bytes)
        free(memory);
}
