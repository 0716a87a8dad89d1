/* vm/runtime/stack.h - walks a thread's managed frames. The thread is the caller, or is stopped. */
#pragma once

#include "gc/visitor.h"
#include "vm/runtime/thread.h"

/* A method's activation, as the program sees it: inlined methods have one each, and the VM's own stubs have none. */
typedef struct {
    Method *method;
    uint32_t il_offset;
    uintptr_t frame; /* the physical frame's address: its variables lie below, and callers' frames above */
} Activation;

/* Newest first, across calls through C, until `visit` returns false. */
void stack_walk(Thread *thread, bool (*visit)(const Activation *activation, void *data), void *data);

/* The method that a StackCrawlMark asks for: the one whose frame holds `mark`, or its caller, or the next. Reflection's
 * own frames are not counted as callers. NULL if there is none. */
Method *stack_crawl(const int32_t *mark);

/* The roots in managed frames and in the stubs between them; not those of C code. */
void stack_visit_roots(Thread *thread, RootVisitor *visitor);

/* Writes "   at Method" lines to standard error, allocating no object. */
void stack_print(Thread *thread);

/* Installs the handlers that turn hardware faults into exceptions; and gives the calling thread its signal stack. */
void faults_install(void);
void faults_attach_thread(void);
void faults_detach_thread(void);
