/* gc/visitor.h - how the VM shows the collector its roots. */
#pragma once

typedef enum {
    ROOT_REFERENCE,
    ROOT_BYREF,
    ROOT_PINNED, /* a reference or a byref whose object may not move; a reference is given as such, not plus one */
    ROOT_PINNED_BYREF,
} RootKind;

typedef struct RootVisitor {
    void (*visit)(struct RootVisitor *visitor, void **slot, RootKind kind);
} RootVisitor;
