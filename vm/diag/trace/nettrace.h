/* vm/diag/trace/nettrace.h - writes events in the nettrace format, version 4 with the metadata of version 5.
 *
 * A stream is a header and then blocks of metadata, of stacks and of events, each block before those that refer to it.
 * Events go out in the order of their times and all under one capturing thread, so a reader need not sort them.
 * Threads: a writer belongs to one thread, which blocks while the reader is slow. */
#pragma once

#include "vm/base/table.h"
#include "vm/diag/trace/eventpipe.h"

typedef struct {
    Text bytes;
    Record previous; /* headers are stored as differences from it */
    uint32_t previous_stack;
    int64_t first_nanoseconds;
} EventBlock;

typedef struct {
    int file; /* or socket */
    bool is_socket, has_failed;
    uint64_t offset;
    EventBlock metadata, events;
    Text stacks;
    Table stack_ids; /* of those in `stacks` */
    Arena arena;
    uint32_t extra_events; /* that have no sequence number of the session's */
    uint32_t sequence;
    int64_t latest_nanoseconds;
} Nettrace;

/* Writes the header, and describes the runtime's events. */
void nettrace_begin(Nettrace *out, int file, int64_t start_nanoseconds);

void nettrace_add_record(Nettrace *out, const Record *record);
/* One of the runtime's events, which has not been through a session's buffer. It gets the latest time so far. */
void nettrace_add_event(Nettrace *out, const Event *event, const Text *payload);

/* After the session's last record: the reader learns of the events that were dropped after that one. */
void nettrace_end_records(Nettrace *out, uint32_t last_sequence);

/* Both are false once a write has failed. The second ends the stream, and frees the writer's memory. */
bool nettrace_flush(Nettrace *out);
bool nettrace_end(Nettrace *out);
