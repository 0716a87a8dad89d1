/* vm/diag/call_tree.h - adds up weights by call stack.
 *
 * Invariant: a node's number is above its parent's. Node 0 is the root, and stands for no frame.
 * Threads: the caller locks. Adding allocates nothing, so a signal handler may do it. */
#pragma once

#include "vm/base/base.h"

typedef enum {
    FRAME_LABEL,  /* a C string that is never freed */
    FRAME_METHOD, /* a Method */
    FRAME_TYPE,   /* a Type */
    FRAME_NATIVE, /* an address in native code */
} FrameKind;

typedef struct {
    FrameKind kind;
    const void *subject;
} ProfileFrame;

typedef struct {
    ProfileFrame frame;
    uint32_t parent, first_child, next_sibling; /* 0 for none */
    uint64_t self;
} CallNode;

typedef struct {
    CallNode *nodes;
    uint32_t count;
} CallTree;

CallTree call_tree_new(void);
void call_tree_free(CallTree *tree);

/* The child of `parent` for `frame`, made if need be. Once the tree is full, `parent` stands in for new ones. */
uint32_t call_tree_child(CallTree *tree, uint32_t parent, ProfileFrame frame);

/* A stack being gathered, from its innermost frame outwards. */
enum { SAMPLE_DEPTH = 256 };

typedef struct {
    uint32_t count;
    ProfileFrame frames[SAMPLE_DEPTH];
} Sample;

/* False once it is full: the last frame then says that outer ones are left out. */
bool sample_add(Sample *sample, FrameKind kind, const void *subject);

void call_tree_add(CallTree *tree, const Sample *sample, uint64_t weight);

/* Safe to print on one line. Equal names have one address. One thread at a time. */
const char *profile_frame_name(ProfileFrame frame);

/* A tree of FRAME_LABELs alone, in which frames of one name are merged and have one address. May allocate. */
CallTree call_tree_by_name(const CallTree *tree);
