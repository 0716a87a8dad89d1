/* vm/debugger/stop.h - stops the whole program, and serves the client until it resumes.
 *
 * The thread that has a reason to stop holds all the others, and becomes the server: it answers the requests that need
 * frames or values, in order. A pause has no such thread, and gets a new one. Threads that have a reason meanwhile wait
 * their turn.
 *
 * Invariant: during a stop, no frame of the program's changes, though the server may collect and move objects. */
#pragma once

#include "vm/debugger/frames.h"
#include "vm/debugger/protocol.h"

typedef struct {
    const char *reason;      /* the protocol's; NULL for no stop */
    const char *description; /* may be NULL, like `text` */
    const char *text;
    int32_t breakpoint_id; /* or 0 */
    Object **exception;    /* a root; or NULL */
    const char *break_mode;
    bool is_at_caller; /* the class library asks for the stop, on behalf of the code that called it */
} StopCause;

typedef struct {
    int32_t id;
    const char *name;
    const Thread *thread;
    Transition *transition; /* as it was when the stop began */
} StoppedThread;

/* It does not change while it is served. */
typedef struct {
    StopCause cause;
    int32_t thread_id;
    Arena arena;
    VECTOR(StoppedThread) threads;
} Stop;

/* For the program's threads, in managed mode. The first runs `decide` with an evaluator, and reports its failure. The
 * second returns when the client resumes. */
void stop_consider(void (*decide)(Evaluator *ev, void *data), void *data);
void stop_here(const StopCause *cause);

/* For the session's thread. The first three are its handlers. */
json_t *stop_pause(const json_t *request);
json_t *stop_list_threads(const json_t *request);
json_t *stop_hand_over(const json_t *request);
void stop_replace_server(void); /* whose evaluation has been abandoned */
bool stop_release(void);        /* once the client has gone. True while the program is still stopped */
