/* vm/runtime/world.h - the set of threads that a collection stops and scans. See thread.h for the protocol. */
#pragma once

#include "gc/visitor.h"
#include "vm/runtime/thread.h"

/* Once, while the process has a single thread: registering for membarrier takes milliseconds after that. */
void world_init(void);

/* For the calling thread, in native mode. Both wait until the world is running. */
void world_add(Thread *thread);
void world_remove(Thread *thread);

/* Returns with every other thread stopped. The caller may itself be stopped on the way, for another thread's pause. */
void world_stop(void);
void world_start(void);

/* For a debugger, with the world stopped: until world_release, all threads but one stay stopped when the world starts,
 * as do those that attach meanwhile. That one may run managed code and collect. A second call may hold that one too.
 * Any thread may release. */
void world_hold(Thread *left_running);
void world_release(void);
bool world_holds(const Thread *thread);

/* The first of the list. With the world stopped. */
Thread *world_threads(void);

/* The roots that C code and thread statics hold on one thread. */
void thread_visit_roots(Thread *thread, RootVisitor *visitor);
void thread_forget_condemned(Thread *thread); /* its statics in zones that are about to be freed */
