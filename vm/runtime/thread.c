/* vm/runtime/thread.c - makes threads known to the VM, and keeps their stack bounds, statics and C roots. */
#include "vm/runtime/thread.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "arch/arch.h"
#include "vm/base/os.h"
#include "vm/base/zone.h"
#include "vm/runtime/exception.h"
#include "vm/runtime/stack.h"
#include "vm/runtime/thread_record.h"
#include "vm/runtime/world.h"
#include "vm/types/field.h"

enum { MAIN_STACK_MAX_BYTES = 1 << 30, UNLIMITED_STACK_BYTES = 64 << 20 };

/* Stands before the statics that one type has on one thread, unless those are in the type's zone. */
typedef struct StaticsHeader {
    struct StaticsHeader *next;
    const GcMap *map;
    uint8_t *data;
} StaticsHeader;

__thread Thread *current_thread;

static pthread_key_t exit_key;

/* The C library would read /proc/self/maps for this. The kernel puts the program's name at the top of the stack. */
static void find_main_stack(Thread *thread)
{
    struct rlimit limit;
    bool limited = getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    size_t size_bytes = limited ? MIN(limit.rlim_cur, MAIN_STACK_MAX_BYTES) : UNLIMITED_STACK_BYTES;
    const char *name = (const char *)getauxval(AT_EXECFN);
    thread->stack_high = (uint8_t *)align_up((uintptr_t)name + strlen(name) + 1, os_page_size());
    thread->stack_low = thread->stack_high - size_bytes + os_page_size();
}

static void find_stack(Thread *thread)
{
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size_bytes = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0 || pthread_attr_getstack(&attributes, &low, &size_bytes))
        fatal("cannot find the stack of a thread");
    pthread_attr_destroy(&attributes);
    thread->stack_low = low;
    thread->stack_high = thread->stack_low + size_bytes;
}

static void detach_at_exit(UNUSED void *thread)
{
    thread_detach();
}

Thread *thread_attach_as(ThreadRecord *record)
{
    KEEP_ERRNO;
    Thread *thread = checked_calloc(1, sizeof(Thread));
    if (record->id == MAIN_THREAD_ID) {
        world_init();
        ASSERT(pthread_key_create(&exit_key, detach_at_exit) == 0);
        find_main_stack(thread);
    }
    /* A native program may start the VM on any of its threads. */
    const uint8_t *frame = __builtin_frame_address(0);
    if (frame < thread->stack_low || frame >= thread->stack_high) {
        find_stack(thread);
        pthread_setspecific(exit_key, thread);
    }
    size_t size_bytes = (size_t)(thread->stack_high - thread->stack_low);
    thread->overflow_limit = (uintptr_t)thread->stack_low + MIN(THREAD_STACK_RESERVE_BYTES, size_bytes / 4);
    thread->stack_limit = thread->overflow_limit;
    thread->mode = MODE_NATIVE;
    thread->record = record;
    record->os_id = gettid();
    thread->managed_id = record->id;
    memcpy(thread->helpers, helper_functions, sizeof thread->helpers);
    arch_init_thread(thread);
    current_thread = thread;
    faults_attach_thread();
    world_add(thread);
    return thread;
}

Thread *thread_attach(void)
{
    return current_thread ? current_thread : thread_attach_as(thread_record_adopt());
}

void thread_forget_condemned(Thread *thread)
{
    for (StaticsHeader **link = &thread->static_blocks, *header; (header = *link);) {
        if (zone_is_condemned(header->data)) {
            *link = header->next;
            free(header);
        } else {
            link = &header->next;
        }
    }
}

void thread_detach(void)
{
    Thread *thread = current_thread;
    if (!thread)
        return;
    thread_enter_managed();
    thread_record_finish(thread->record);
    thread_enter_native();
    world_remove(thread);
    faults_detach_thread();
    pthread_setspecific(exit_key, NULL);
    current_thread = NULL;

    for (StaticsHeader *header = thread->static_blocks, *next; header; header = next) {
        next = header->next;
        free(header);
    }
    free(thread->statics);
    free(thread);
}

void *helper_thread_statics(const ThreadStaticBlock *block)
{
    Thread *thread = current_thread;
    if (block->index < thread->statics_count && thread->statics[block->index])
        return thread->statics[block->index];

    KEEP_ERRNO;
    if (block->index >= thread->statics_count) {
        uint32_t count = MAX(2 * block->index, 16);
        thread->statics = checked_realloc(thread->statics, count * sizeof *thread->statics);
        memset(thread->statics + thread->statics_count, 0, (count - thread->statics_count) * sizeof *thread->statics);
        thread->statics_count = count;
    }
    size_t alignment = MAX(block->alignment, 8);
    size_t size_bytes = sizeof(StaticsHeader) + alignment + block->size_bytes;
    StaticsHeader *header = checked_calloc(1, is_in_zone(block) ? sizeof *header : size_bytes);
    uint8_t *data = is_in_zone(block) ? alloc_beside(block, size_bytes) : (uint8_t *)(header + 1);
    *header = (StaticsHeader){thread->static_blocks, block->map, (uint8_t *)align_up((uintptr_t)data, alignment)};
    thread->static_blocks = header;
    return thread->statics[block->index] = header->data;
}

static void visit_slots(RootVisitor *visitor, void **slots, uint32_t count, bool byref)
{
    for (uint32_t i = 0; i < count; i++) {
        if (slots[i])
            visitor->visit(visitor, &slots[i], byref ? ROOT_BYREF : ROOT_REFERENCE);
    }
}

void thread_visit_roots(Thread *thread, RootVisitor *visitor)
{
    visit_slots(visitor, (void **)&thread->pending, 1, false);
    visit_slots(visitor, (void **)&thread->continuation, 1, false);
    visit_slots(visitor, (void **)&thread->object, 1, false);
    for (Root *root = thread->roots; root; root = root->previous)
        visit_slots(visitor, root->slots, root->count, root->byref);
    for (FrameRegistration *frame = thread->registrations; frame; frame = frame->previous)
        visit_slots(visitor, frame->slots, frame->count, frame->byref);
    for (StaticsHeader *header = thread->static_blocks; header; header = header->next) {
        for (uint32_t i = 0; header->map && i < header->map->run_count; i++)
            visit_slots(visitor, (void **)(header->data + header->map->runs[i].offset), header->map->runs[i].count,
                        false);
    }
}

void thread_overflow_stack(void)
{
    runtime_explain_abort("Stack overflow.");
    stack_print(current_thread);
    runtime_abort();
}

void helper_poll(void)
{
    thread_poll();
    Thread *thread = current_thread;
    bool has_overflowed = (uintptr_t)__builtin_frame_address(0) < thread->overflow_limit;
    if (UNLIKELY(thread->on_poll))
        thread->on_poll(has_overflowed);
    else if (has_overflowed)
        thread_overflow_stack();
}

void thread_pause(void)
{
    arch_pause();
}
