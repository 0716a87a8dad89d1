/* arch/arm/a64/stubs.S - the stubs of arch/arch.h and arch/arm/a64/stubs.h.
 *
 * Offsets into C structures are absolute symbols, which stubs.c defines. The C functions called here keep errno.
 * A descriptor's code is loaded with LDAR, so that the callee then sees the cells that were published with it. */
        .text

/* A Transition ends with the stub's own frame link, so its fields lie below the frame pointer. */
#define TRANSITION_BYTES 408
#define PREVIOUS         x29, -TRANSITION_BYTES /* and the signature */
#define SAVED(number)    x29, 24 - TRANSITION_BYTES + 8 * (number)
#define THREAD(field)    x28, THREAD_##field
#define VALUE(base, number) base, 8 * (number) /* in Registers */
#define FRAME_METHOD     -16

.macro FUNCTION name
        .globl \name
        .type \name, %function
        .balign 16
\name:
        .cfi_startproc
.endm

.macro END name
        .cfi_endproc
        .size \name, . - \name
.endm

.macro BEGIN_FRAME
        stp x29, x30, [sp, -16]!
        mov x29, sp
        .cfi_def_cfa x29, 16
        .cfi_offset x29, -16
        .cfi_offset x30, -8
.endm

.macro END_FRAME
        mov sp, x29
        ldp x29, x30, [sp], 16
.endm

.macro JUMP_TO_METHOD
        ldar x17, [x14]
        br x17
.endm

/* Each of these stores registers, given stp, and loads them, given ldp. */
.macro CALLEE_SAVED pair
        \pair x19, x20, [SAVED(19)]
        \pair x21, x22, [SAVED(21)]
        \pair x23, x24, [SAVED(23)]
        \pair x25, x26, [SAVED(25)]
        \pair x27, x28, [SAVED(27)]
.endm

.macro CALLEE_SAVED_FLOATS pair
        \pair d8, d9, [SAVED(40)]
        \pair d10, d11, [SAVED(42)]
        \pair d12, d13, [SAVED(44)]
        \pair d14, d15, [SAVED(46)]
.endm

.macro FLOATS pair, first, second, rest:vararg
        \pair q\first, q\second, [sp, 16 * \first]
        .ifnb \rest
        FLOATS \pair, \rest
        .endif
.endm

.macro ARGUMENTS pair
        \pair x0, x1, [SAVED(0)]
        \pair x2, x3, [SAVED(2)]
        \pair x4, x5, [SAVED(4)]
        \pair x6, x7, [SAVED(6)]
        \pair x8, x9, [SAVED(8)]
        FLOATS \pair, 0, 1, 2, 3, 4, 5, 6, 7
.endm

.macro VOLATILE pair
        ARGUMENTS \pair
        \pair x10, x11, [SAVED(10)]
        \pair x12, x13, [SAVED(12)]
        FLOATS \pair, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
.endm

#define ARGUMENT_FLOAT_BYTES 8*16
#define VOLATILE_FLOAT_BYTES 30*16

/* Opens a frame with `extra` bytes below its Transition, and links that. Leaves it in X19, and every other register
 * as it was. */
.macro ENTER_C extra
        BEGIN_FRAME
        sub sp, sp, TRANSITION_BYTES + 8 + \extra
        CALLEE_SAVED stp
        CALLEE_SAVED_FLOATS stp
        ldr x19, [THREAD(TRANSITION)]
        stp x19, xzr, [PREVIOUS]
        sub x19, x29, TRANSITION_BYTES
        str x19, [THREAD(TRANSITION)]
.endm

/* The collector may have updated the saved registers, so they are loaded again. C has kept the floats, which were
 * saved only for the unwinder. */
.macro LEAVE_C
        ldr x16, [THREAD(PENDING)]
        cbnz x16, throw_pending
        ldp x16, x17, [PREVIOUS]
        str x16, [THREAD(TRANSITION)]
        CALLEE_SAVED ldp
        END_FRAME
.endm

/* Makes room for `bytes`, a multiple of 8, on the stack, and copies them from `from`. Destroys `bytes` and X17. */
.macro PUSH_BYTES from, bytes
        cbz \bytes, 2f
        add x17, \bytes, 15
        and x17, x17, -16
        sub sp, sp, x17
1:      subs \bytes, \bytes, 8
        ldr x17, [\from, \bytes]
        str x17, [sp, \bytes]
        b.hi 1b
2:
.endm

/* ---- Out of managed code ---- */

FUNCTION a64_runtime_stub
        ENTER_C 0
        add x16, x29, 16
        PUSH_BYTES x16, x15
        blr x14
        LEAVE_C
        ret
throw_pending:
        bl unwind_throw_pending
END a64_runtime_stub

FUNCTION a64_native_stub
        ENTER_C 0
        add x16, x29, 16
        PUSH_BYTES x16, x15
        add x19, x28, THREAD_MODE
        mov w16, 1
        stlr w16, [x19]                 /* the collector may read the stack as soon as it sees this */
        blr x14
        str wzr, [x19]
        ldar x16, [x28]
        cmn x16, 1                      /* THREAD_STOP */
        b.eq 4f
3:      LEAVE_C
        ret
4:      stp x0, x1, [SAVED(0)]
        sub sp, sp, 4 * 16
        FLOATS stp, 0, 1, 2, 3
        bl thread_poll
        FLOATS ldp, 0, 1, 2, 3
        ldp x0, x1, [SAVED(0)]
        b 3b
END a64_native_stub

FUNCTION a64_cell_stub
        mov w15, w14
        ldr x14, [x29, FRAME_METHOD]
        adrp x16, runtime_hook_resolve_cell
        add x16, x16, :lo12:runtime_hook_resolve_cell
        b a64_preserving_stub
END a64_cell_stub

FUNCTION a64_poll_stub
        adrp x16, helper_poll
        add x16, x16, :lo12:helper_poll
        b a64_preserving_stub
END a64_poll_stub

FUNCTION a64_preserving_stub
        ENTER_C VOLATILE_FLOAT_BYTES
        VOLATILE stp
        mov x0, x14
        mov x1, x15
        blr x16
        mov x14, x0
        VOLATILE ldp
        LEAVE_C
        ret
END a64_preserving_stub

FUNCTION a64_throw_stub
        ENTER_C 0
        mov w0, w14
        bl helper_throw_kind
END a64_throw_stub

FUNCTION a64_overflow_stub
        ENTER_C 0
        bl thread_overflow_stack
END a64_overflow_stub

/* ---- Finding a callee ---- */

FUNCTION arch_compile_stub
        mov w15, 0
find_target:
        ENTER_C ARGUMENT_FLOAT_BYTES
        ARGUMENTS stp
        mov x0, x19
        mov x1, x14
        mov w2, w15
        bl call_find_target
        mov x14, x0
        ARGUMENTS ldp
        LEAVE_C
        JUMP_TO_METHOD
END arch_compile_stub

/* An entry is read as it was written, as a whole. No argument is in X9. */
FUNCTION a64_dispatch_stub
        ldr w15, [x0]
        ldr x15, [x15, TYPE_DISPATCH]
        ldr w9, [x15], 8
        lsr w16, w14, 4
1:      and w16, w16, w9
        ldr x17, [x15, x16, lsl 3]
        cmp w17, w14
        b.ne 2f
        lsr x14, x17, 32
        JUMP_TO_METHOD
2:      add w16, w16, 1
        cbnz w17, 1b
        mov w15, 1
        b find_target
END a64_dispatch_stub

FUNCTION arch_unboxing_stub
        add x0, x0, 8
        ldr x14, [x14, METHOD_TARGET]
        JUMP_TO_METHOD
END arch_unboxing_stub

FUNCTION arch_shuffle_stub
        adrp x14, delegate_method_ptr_aux_offset
        ldr w14, [x14, :lo12:delegate_method_ptr_aux_offset]
        ldr x14, [x0, x14]
        mov x0, x1
        mov x1, x2
        mov x2, x3
        mov x3, x4
        mov x4, x5
        mov x5, x6
        mov x6, x7
        JUMP_TO_METHOD
END arch_shuffle_stub

/* The dying frame stays as an empty one, which holds the stack arguments and makes an ordinary call. If it was itself
 * called from such a frame, that one serves again, so a chain of tail calls takes bounded stack. */
FUNCTION a64_tail_call_stub
        .cfi_def_cfa x29, 16
        .cfi_offset x29, -16
        .cfi_offset x30, -8
        ldp x9, x10, [x29]
        adr x17, 2f
        cmp x10, x17
        csel x29, x9, x29, eq
        sub x9, x29, x15
1:      subs x15, x15, 8                /* from the top down, since the arguments move up */
        ldr x17, [sp, x15]
        str x17, [x9, x15]
        b.hi 1b
        mov sp, x9
        blr x16
        .globl arch_tail_call_return
arch_tail_call_return:
2:      END_FRAME
        ret
END a64_tail_call_stub

/* ---- Into managed code ---- */

/* What C expects to be kept, in the places that a Transition would have; and among them, the first argument. */
#define KEPT_BYTES 240
#define REGISTERS  SAVED(30)

.macro KEPT pair
        CALLEE_SAVED \pair
        CALLEE_SAVED_FLOATS \pair
.endm

/* The exit is the frame pointer. */
.macro ENTER_MANAGED
        BEGIN_FRAME
        sub sp, sp, KEPT_BYTES
        KEPT stp
        str x0, [REGISTERS]
        str x29, [x4]
        mov x28, x5
.endm

/* Between the argument registers and the Registers at `base`. */
.macro ARGUMENT_VALUES pair, base
        \pair x0, x1, [VALUE(\base, 0)]
        \pair x2, x3, [VALUE(\base, 2)]
        \pair x4, x5, [VALUE(\base, 4)]
        \pair x6, x7, [VALUE(\base, 6)]
        \pair x8, x9, [VALUE(\base, 8)]
        \pair d0, d1, [VALUE(\base, 32)]
        \pair d2, d3, [VALUE(\base, 34)]
        \pair d4, d5, [VALUE(\base, 36)]
        \pair d6, d7, [VALUE(\base, 38)]
.endm

.macro RESULT_VALUES pair, base
        \pair x0, x1, [VALUE(\base, 0)]
        \pair d0, d1, [VALUE(\base, 32)]
        \pair d2, d3, [VALUE(\base, 34)]
.endm

FUNCTION arch_enter
        ENTER_MANAGED
        PUSH_BYTES x2, x3
        mov x15, x0
        mov x16, x1
        ldr x14, [VALUE(x15, 14)]
        ARGUMENT_VALUES ldp, x15
        blr x16
store_result:
        ldr x15, [REGISTERS]
        RESULT_VALUES stp, x15
leave_managed:
        KEPT ldp
        END_FRAME
        ret
END arch_enter

FUNCTION arch_enter_filter
        ENTER_MANAGED
        ldr x19, [VALUE(x0, 19)]
        mov x29, x2
        blr x1
        add x29, sp, KEPT_BYTES
        b store_result
END arch_enter_filter

FUNCTION arch_exit
        mov x29, x0
        b leave_managed
END arch_exit

FUNCTION arch_resume
        ldp x19, x20, [VALUE(x0, 19)]
        ldp x21, x22, [VALUE(x0, 21)]
        ldp x23, x24, [VALUE(x0, 23)]
        ldp x25, x26, [VALUE(x0, 25)]
        ldr x27, [VALUE(x0, 27)]
        ldp d8, d9, [VALUE(x0, 40)]
        ldp d10, d11, [VALUE(x0, 42)]
        ldp d12, d13, [VALUE(x0, 44)]
        ldp d14, d15, [VALUE(x0, 46)]
        mov x28, x4
        mov x29, x2
        mov sp, x3
        br x1
END arch_resume

/* Between the vector registers and the Registers at SP, given st1 or ld1. Destroys X15. */
.macro HIGH_HALVES access, vectors:vararg
        add x15, sp, 64 * 8
        .irp vector, \vectors
        \access {\vector}[1], [x15], 8
        .endr
.endm

/* A C function; X14 holds the method. */
FUNCTION a64_callback_stub
        BEGIN_FRAME
        sub sp, sp, (64 + 8) * 8
        ARGUMENT_VALUES stp, sp
        HIGH_HALVES st1, v0.d, v1.d, v2.d, v3.d, v4.d, v5.d, v6.d, v7.d
        mov x0, x14
        mov x1, sp
        add x2, x29, 16
        bl call_from_native
        RESULT_VALUES ldp, sp
        HIGH_HALVES ld1, v0.d, v1.d, v2.d, v3.d
        END_FRAME
        ret
END a64_callback_stub

        .section .note.GNU-stack, "", %progbits
