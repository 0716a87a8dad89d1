/* arch/arm/t32/stubs.S - the stubs of arch/arch.h and arch/arm/t32/stubs.h.
 *
 * stubs.c defines the offsets into the VM's structures as absolute symbols, which only MOVW can take. The C functions
 * called here keep errno. */
        .syntax unified
        .thumb
        .fpu vfpv3-d16
        .text

#define THREAD     r10
#define FRAME_BIAS 128

/* Within a Transition, which R4 points at while C code runs. */
#define PREVIOUS      0
#define SAVED(number) (12 + 4 * (number))
#define LINK          76
#define VALUE(number) (8 * (number)) /* in Registers */

.macro FUNCTION name
        .globl \name
        .type \name, %function
        .balign 4
        .thumb_func
\name:
.endm

.macro END name
        .size \name, . - \name
.endm

/* op reg, [base, #symbol] */
.macro FIELD op, reg, base, symbol, scratch
        movw \scratch, #:lower16:\symbol
        \op \reg, [\base, \scratch]
.endm

/* Pushes a Transition with every core register, and links it. Destroys R4 to R6. */
.macro ENTER_C
        push {r7, lr}
        sub sp, #12
        push {r0-r12}
        movs r6, #0
        FIELD ldr, r5, THREAD, THREAD_TRANSITION, lr
        push {r4, r5, r6, r7}           /* padding, previous, signature, this_storage */
        add r4, sp, #4
        str r4, [THREAD, lr]
.endm

/* Leaves the registers from R`first` to R11 as the Transition has them, for the collector may have updated them, and
 * only the link on the stack. */
.macro LEAVE_C first
        FIELD ldr, r5, THREAD, THREAD_PENDING, r6
        cmp r5, #0
        bne throw_pending
        ldr r5, [r4, #PREVIOUS]
        FIELD str, r5, THREAD, THREAD_TRANSITION, r6
        adds r4, #SAVED(\first)
        mov sp, r4
        pop {r\first-r11}
        add sp, #16
.endm

.macro COPY_STACK_ARGUMENTS
        vmov r5, s28
        cbz r5, 2f
        sub r6, sp, r5
        bic r6, r6, #7
        mov sp, r6
        add r6, r4, #LINK + 8
1:      subs r5, #4
        ldr lr, [r6, r5]
        str lr, [sp, r5]
        bne 1b
2:
.endm

/* ---- Out of managed code ---- */

FUNCTION t32_runtime_stub
        ENTER_C
call_runtime:
        blx ip
        LEAVE_C 4
        pop {r7, pc}
throw_pending:
        bl unwind_throw_pending
END t32_runtime_stub

FUNCTION t32_runtime_with_stack_stub
        ENTER_C
        COPY_STACK_ARGUMENTS
        b call_runtime
END t32_runtime_with_stack_stub

/* The first fence releases what the thread has written to a collector that sees it in native mode. The second acquires
 * what a collection has written meanwhile. */
FUNCTION t32_native_stub
        ENTER_C
        COPY_STACK_ARGUMENTS
        movw r5, #:lower16:THREAD_MODE_NATIVE
        dmb ish
        FIELD str, r5, THREAD, THREAD_MODE, r6
        blx ip
        movw r5, #:lower16:THREAD_MODE_MANAGED
        str r5, [THREAD, r6]
        ldr r5, [THREAD]
        dmb ish
        adds r5, #1
        beq 4f
3:      LEAVE_C 4
        pop {r7, pc}
4:      push {r0, r1}
        vpush {d0-d3}
        bl thread_poll
        vpop {d0-d3}
        pop {r0, r1}
        b 3b
END t32_native_stub

/* C code keeps D8 to D15 itself. */
FUNCTION t32_preserving_stub
        ENTER_C
        vmov r0, r1, d14
        movw r2, #:lower16:THREAD_HELPERS
        add r2, r2, ip, lsl #2
        ldr r2, [THREAD, r2]
        vpush {d0-d7}
        blx r2
return_preserving:
        mov ip, r0
        vpop {d0-d7}
        LEAVE_C 0
        pop {r7, pc}
END t32_preserving_stub

FUNCTION t32_cell_stub
        ENTER_C
        vpush {d0-d7}
        ldr r0, [r7, #FRAME_BIAS - 8]
        mov r1, ip
        bl runtime_hook_resolve_cell
        b return_preserving
END t32_cell_stub

FUNCTION t32_poll_stub
        ENTER_C
        vpush {d0-d7}
        bl helper_poll
        b return_preserving
END t32_poll_stub

FUNCTION t32_count_call_stub
        ldr ip, [r7, #FRAME_BIAS - 8]
        push {r0}
        ldr r0, [ip, #8]
        subs r0, #1
        str r0, [ip, #8]
        pop {r0}
        it pl
        bxpl lr
        ENTER_C
        vpush {d0-d7}
        mov r0, ip
        bl runtime_hook_method_is_hot
        b return_preserving
END t32_count_call_stub

FUNCTION t32_throw_stub
        ENTER_C
        mov r0, ip
        bl helper_throw_kind
END t32_throw_stub

FUNCTION t32_overflow_stub
        ENTER_C
        bl thread_overflow_stack
END t32_overflow_stub

FUNCTION t32_barrier_stub
        push {r0-r3, lr}
        movw r0, #:lower16:THREAD_HEAP_BASE
        add r0, THREAD
        ldm r0, {r0-r3}                 /* heap_base, heap_bytes, cards, summary_bias; gc/gc.h has the steps */
        sub r0, ip, r0
        cmp r0, r1
        blo 1f
        mvn r1, #0
        bfi r0, r1, #20, #12            /* |= -GC_ROOT_WINDOW_BYTES */
1:      add r2, r2, r0, asr #9          /* GC_CARD_SHIFT */
        ldrb r0, [r2]
        cmp r0, #7                      /* GC_CARD_DIRTY */
        beq 2f
        movs r0, #7
        strb r0, [r2]
        lsrs r2, #6                     /* GC_SUMMARY_SHIFT */
        strb r0, [r3, r2]
2:      pop {r0-r3, pc}
END t32_barrier_stub

/* ---- Finding a callee ---- */

FUNCTION arch_compile_stub
        ENTER_C
        movs r2, #0
find_target:
        vpush {d0-d7}
        mov r0, r4
        mov r1, ip
        bl call_find_target
        mov ip, r0
        vpop {d0-d7}
        LEAVE_C 0
        pop {r7, lr}
        ldr pc, [ip]
END arch_compile_stub

/* An entry is two words, which a reader may see one at a time: it is whole once neither is 0. */
FUNCTION t32_dispatch_stub
        push {r1-r4}
        ldr r1, [r0]
        FIELD ldr, r1, r1, TYPE_DISPATCH, r2
        ldr r2, [r1], #8
        lsr r3, ip, #4
1:      ands r3, r2
        ldr r4, [r1, r3, lsl #3]
        cmp r4, ip
        bne 2f
        add r1, r1, r3, lsl #3
        ldr r4, [r1, #4]
        cbz r4, 3f
        mov ip, r4
        pop {r1-r4}
        ldr pc, [ip]
2:      adds r3, #1
        cmp r4, #0
        bne 1b
3:      pop {r1-r4}
        ENTER_C
        movs r2, #1
        b find_target
END t32_dispatch_stub

FUNCTION arch_unboxing_stub
        adds r0, #4
        ldr ip, [ip, #4]
        ldr pc, [ip]
END arch_unboxing_stub

FUNCTION arch_shuffle_stub
        movw ip, #:lower16:delegate_method_ptr_aux_offset
        movt ip, #:upper16:delegate_method_ptr_aux_offset
        ldr ip, [ip]
        ldr ip, [r0, ip]
        mov r0, r1
        mov r1, r2
        mov r2, r3
        ldr pc, [ip]
END arch_shuffle_stub

/* The dying frame stays as an empty one, which holds the stack arguments and makes an ordinary call. If it was itself
 * called from such a frame, that one serves again, so a chain of tail calls takes bounded stack. */
FUNCTION t32_tail_call_stub
        vmov d15, r0, r1
        vmov s29, r2
        movw r0, #:lower16:arch_tail_call_return
        movt r0, #:upper16:arch_tail_call_return
        ldr r1, [r7, #FRAME_BIAS + 4]
        cmp r0, r1
        it eq
        ldreq r7, [r7, #FRAME_BIAS]
        vmov r2, s28
        bic r0, r2, #1
        add r1, r7, #FRAME_BIAS
1:      subs r0, #4                     /* from the top down, since the arguments move up */
        ldr lr, [sp, r0]
        str lr, [r1, #-4]!
        bne 1b
        mov sp, r1
        tst r2, #1
        vmov r0, r1, d15
        vmov r2, s29
        itee eq
        ldreq lr, [ip]
        movwne lr, #:lower16:t32_dispatch_stub
        movtne lr, #:upper16:t32_dispatch_stub
        blx lr
        .globl arch_tail_call_return
        .thumb_func
arch_tail_call_return:
        adds r7, #FRAME_BIAS
        mov sp, r7
        pop {r7, pc}
END t32_tail_call_stub

/* ---- Into managed code ---- */

/* The exit is the frame register, biased as a managed one is. The last two arguments are on the stack. */
.macro ENTER_MANAGED
        push {r0, r4-r11, lr}
        vpush {d8-d15}
        ldrd r4, THREAD, [sp, #104]
        sub r7, sp, #FRAME_BIAS
        str r7, [r4]
.endm

FUNCTION arch_enter
        ENTER_MANAGED
        sub r4, sp, r3
        bic r4, r4, #7
        mov sp, r4
        cbz r3, 2f
1:      subs r3, #4
        ldr r4, [r2, r3]
        str r4, [sp, r3]
        bne 1b
2:      mov lr, r1
        add r1, r0, #VALUE(16)
        vldm r1, {d0-d7}
        ldr ip, [r0, #VALUE(12)]
        ldr r9, [r0, #VALUE(9)]
        ldr r3, [r0, #VALUE(3)]
        ldr r2, [r0, #VALUE(2)]
        ldr r1, [r0, #VALUE(1)]
        ldr r0, [r0, #VALUE(0)]
        blx lr
store_result:
        ldr r2, [r7, #FRAME_BIAS + 64]
        str r0, [r2, #VALUE(0)]
        str r1, [r2, #VALUE(1)]
        adds r2, #VALUE(16)
        vstm r2, {d0-d3}
leave_managed:
        adds r7, #FRAME_BIAS
        mov sp, r7
        vpop {d8-d15}
        pop {r0, r4-r11, pc}
END arch_enter

FUNCTION arch_enter_filter
        ENTER_MANAGED
        ldr r4, [r0, #VALUE(4)]
        sub r7, r2, #FRAME_BIAS
        blx r1
        sub r7, sp, #FRAME_BIAS
        b store_result
END arch_enter_filter

FUNCTION arch_exit
        mov r7, r0
        b leave_managed
END arch_exit

FUNCTION arch_resume
        ldr THREAD, [sp]
        ldr r4, [r0, #VALUE(4)]
        ldr r5, [r0, #VALUE(5)]
        ldr r6, [r0, #VALUE(6)]
        ldr r8, [r0, #VALUE(8)]
        ldr r11, [r0, #VALUE(11)]
        sub r7, r2, #FRAME_BIAS
        mov sp, r3
        bx r1
END arch_resume

/* A C function; IP holds the method. */
FUNCTION t32_callback_stub
        push {r7, lr}
        sub sp, #VALUE(40)
        str r0, [sp, #VALUE(0)]
        str r1, [sp, #VALUE(1)]
        str r2, [sp, #VALUE(2)]
        str r3, [sp, #VALUE(3)]
        add r7, sp, #VALUE(16)
        vstm r7, {d0-d7}
        mov r0, ip
        mov r1, sp
        add r2, sp, #VALUE(40) + 8
        bl t32_run_callback
        ldr r0, [sp, #VALUE(0)]
        ldr r1, [sp, #VALUE(1)]
        vldm r7, {d0-d3}
        add sp, #VALUE(40)
        pop {r7, pc}
END t32_callback_stub

        .section .note.GNU-stack, "", %progbits
