/* arch/x86/stubs.S - the stubs of arch/arch.h and arch/x86/stubs.h.
 *
 * Offsets into C structures are absolute symbols, which stubs.c defines. The C functions called here keep errno. */
        .intel_syntax noprefix
        .text

/* A Transition ends with the stub's own frame link, so its fields lie below the frame pointer. */
#define TRANSITION_BYTES 152
#define TRANSITION       rbp - TRANSITION_BYTES
#define PREVIOUS         TRANSITION
#define SIGNATURE        TRANSITION + 8
#define SAVED(number)    TRANSITION + 24 + 8 * (number)
#define VALUE(base, number) base + 8 * (number) /* in Registers */

.macro FUNCTION name
        .globl \name
        .type \name, @function
        .balign 16
\name:
        .cfi_startproc
.endm

.macro END name
        .cfi_endproc
        .size \name, . - \name
.endm

.macro BEGIN_FRAME
        push rbp
        .cfi_def_cfa_offset 16
        .cfi_offset rbp, -16
        mov rbp, rsp
        .cfi_def_cfa_register rbp
.endm

/* Opens a frame with `extra` bytes below its Transition, and links that. Leaves every register but RBX as it was. */
.macro ENTER_C extra
        BEGIN_FRAME
        sub rsp, TRANSITION_BYTES + \extra
        and rsp, -16
        mov [SAVED(3)], rbx
        mov [SAVED(12)], r12
        mov [SAVED(13)], r13
        mov [SAVED(14)], r14
        mov qword ptr [SIGNATURE], 0
        mov rbx, [r15 + THREAD_TRANSITION]
        mov [PREVIOUS], rbx
        lea rbx, [TRANSITION]
        mov [r15 + THREAD_TRANSITION], rbx
.endm

/* The collector may have updated the saved registers, so they are loaded again. */
.macro LEAVE_C
        cmp qword ptr [r15 + THREAD_PENDING], 0
        jne throw_pending
        mov rbx, [PREVIOUS]
        mov [r15 + THREAD_TRANSITION], rbx
        mov rbx, [SAVED(3)]
        mov r12, [SAVED(12)]
        mov r13, [SAVED(13)]
        mov r14, [SAVED(14)]
        leave
.endm

.macro SAVE_VOLATILE bytes, floats:vararg
        mov [SAVED(1)], rcx
        mov [SAVED(2)], rdx
        mov [SAVED(6)], rsi
        mov [SAVED(7)], rdi
        mov [SAVED(8)], r8
        mov [SAVED(9)], r9
        mov [SAVED(10)], r10
        .irp n, \floats
        .if \bytes == 16
        movaps [rsp + 16 * \n], xmm\n
        .else
        vmovups [rsp + 32 * \n], ymm\n
        .endif
        .endr
        .if \bytes == 32
        vzeroupper
        .endif
.endm

.macro RESTORE_VOLATILE bytes, floats:vararg
        mov rcx, [SAVED(1)]
        mov rdx, [SAVED(2)]
        mov rsi, [SAVED(6)]
        mov rdi, [SAVED(7)]
        mov r8, [SAVED(8)]
        mov r9, [SAVED(9)]
        mov r10, [SAVED(10)]
        .irp n, \floats
        .if \bytes == 16
        movaps xmm\n, [rsp + 16 * \n]
        .else
        vmovups ymm\n, [rsp + 32 * \n]
        .endif
        .endr
.endm

#define ARGUMENT_FLOATS 0, 1, 2, 3, 4, 5, 6, 7
#define ALL_FLOATS      0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13

/* Copies the caller's R11 bytes of stack arguments to the top of the stack. */
.macro COPY_STACK_ARGUMENTS
        test r11d, r11d
        jz 2f
        sub rsp, r11
        and rsp, -16
1:      mov rbx, [rbp + 8 + r11]
        mov [rsp - 8 + r11], rbx
        sub r11d, 8
        ja 1b
2:
.endm

/* ---- Out of managed code ---- */

FUNCTION x86_runtime_stub
        ENTER_C 0
        COPY_STACK_ARGUMENTS
        call rax
        LEAVE_C
        ret
throw_pending:
        call unwind_throw_pending
END x86_runtime_stub

FUNCTION x86_native_stub
        ENTER_C 0
        COPY_STACK_ARGUMENTS
        mov r11, rax
        mov eax, 8                      /* a variadic callee asks how many vector registers may hold arguments */
        mov dword ptr [r15 + THREAD_MODE], offset THREAD_MODE_NATIVE
        call r11
        mov dword ptr [r15 + THREAD_MODE], offset THREAD_MODE_MANAGED
        cmp qword ptr [r15 + THREAD_STACK_LIMIT], -1
        je 4f
3:      LEAVE_C
        ret
4:      mov rbx, rax
        mov r12, rdx
        movq r13, xmm0
        movq r14, xmm1
        call thread_poll
        mov rax, rbx
        mov rdx, r12
        movq xmm0, r13
        movq xmm1, r14
        jmp 3b
END x86_native_stub

/* The stubs that preserve, for vectors of so many bytes. */
.macro PRESERVING_STUBS prefix, bytes
FUNCTION \prefix\()_preserving_stub
        ENTER_C 14*\bytes
        SAVE_VOLATILE \bytes, ALL_FLOATS
        mov rdi, rax
        mov rsi, r11
        mov rax, [rbp + 16]
        call [r15 + THREAD_HELPERS + 8 * rax]
        RESTORE_VOLATILE \bytes, ALL_FLOATS
        LEAVE_C
        ret 8
END \prefix\()_preserving_stub

FUNCTION \prefix\()_cell_stub
        mov r11, [rbp + FRAME_METHOD]
        ENTER_C 14*\bytes
        SAVE_VOLATILE \bytes, ALL_FLOATS
        mov rdi, r11
        mov esi, eax
        call runtime_hook_resolve_cell
        RESTORE_VOLATILE \bytes, ALL_FLOATS
        LEAVE_C
        ret
END \prefix\()_cell_stub

FUNCTION \prefix\()_poll_stub
        ENTER_C 14*\bytes
        SAVE_VOLATILE \bytes, ALL_FLOATS
        call helper_poll
        RESTORE_VOLATILE \bytes, ALL_FLOATS
        LEAVE_C
        ret
END \prefix\()_poll_stub
.endm

PRESERVING_STUBS x86, 16
PRESERVING_STUBS x86_wide, 32

FUNCTION x86_dirty_card_stub
        mov byte ptr [r11], 7           /* GC_CARD_DIRTY */
        shr r11, 6                      /* GC_SUMMARY_SHIFT */
        add r11, [r15 + THREAD_SUMMARY_BIAS]
        mov byte ptr [r11], 7
        ret
END x86_dirty_card_stub

FUNCTION x86_throw_stub
        ENTER_C 0
        movzx edi, al
        call helper_throw_kind
END x86_throw_stub

FUNCTION x86_overflow_stub
        ENTER_C 0
        call thread_overflow_stack
END x86_overflow_stub

/* ---- Finding a callee ---- */

FUNCTION arch_compile_stub
        xor r11d, r11d
find_target:
        ENTER_C 8*16
        SAVE_VOLATILE 16, ARGUMENT_FLOATS
        mov rdi, rbx
        mov rsi, rax
        mov edx, r11d
        call call_find_target
        RESTORE_VOLATILE 16, ARGUMENT_FLOATS
        LEAVE_C
        jmp [rax]
END arch_compile_stub

FUNCTION x86_dispatch_stub
        mov r11d, [rdi]
        mov r11, [r11 + TYPE_DISPATCH]
        mov [rsp - 8], rcx
        mov ecx, eax
        shr ecx, 4
1:      and ecx, [r11]
        cmp eax, [r11 + 8 + 8 * rcx]
        jne 2f
        mov eax, [r11 + 12 + 8 * rcx]
        mov rcx, [rsp - 8]
        jmp [rax]
2:      cmp dword ptr [r11 + 8 + 8 * rcx], 0
        lea ecx, [rcx + 1]
        jne 1b
        mov rcx, [rsp - 8]
        mov r11d, 1
        jmp find_target
END x86_dispatch_stub

FUNCTION arch_unboxing_stub
        add rdi, 8
        mov rax, [rax + METHOD_TARGET]
        jmp [rax]
END arch_unboxing_stub

FUNCTION arch_shuffle_stub
        mov eax, [rip + delegate_method_ptr_aux_offset]
        mov rax, [rdi + rax]
        mov rdi, rsi
        mov rsi, rdx
        mov rdx, rcx
        mov rcx, r8
        mov r8, r9
        jmp [rax]
END arch_shuffle_stub

/* The dying frame stays as an empty one, which holds the stack arguments and makes an ordinary call. If it was itself
 * called from such a frame, that one serves again, so a chain of tail calls takes bounded stack. */
FUNCTION x86_tail_call_stub
        .cfi_def_cfa rbp, 16
        .cfi_offset rbp, -16
        movq xmm14, r11
        lea r11, [rip + arch_tail_call_return]
        cmp [rbp + 8], r11
        jne 1f
        mov rbp, [rbp]
1:      movq r11, xmm14
        and r11d, -16
        sub rbp, r11
2:      movaps xmm15, [rsp - 16 + r11]  /* from the top down, since the arguments move up */
        movaps [rbp - 16 + r11], xmm15
        sub r11d, 16
        ja 2b
        mov rsp, rbp
        movq r11, xmm14
        btr r11d, 0
        lea rbp, [rbp + r11]
        lea r11, [rip + x86_dispatch_stub]
        cmovnc r11, [rax]
        call r11
        .globl arch_tail_call_return
arch_tail_call_return:
        leave
        ret
END x86_tail_call_stub

/* ---- Into managed code ---- */

/* The exit is the frame pointer. */
.macro ENTER_MANAGED
        BEGIN_FRAME
        push rbx
        push r12
        push r13
        push r14
        push r15
        push rdi
        mov [r8], rbp
        mov r15, r9
.endm

FUNCTION arch_enter
        ENTER_MANAGED
        sub rsp, rcx
        and rsp, -16
        jrcxz 2f
1:      mov rax, [rdx - 8 + rcx]
        mov [rsp - 8 + rcx], rax
        sub rcx, 8
        ja 1b
2:      mov r11, rsi
        .irp n, ARGUMENT_FLOATS
        movq xmm\n, [VALUE(rdi, 16 + \n)]
        .endr
        mov rax, [VALUE(rdi, 0)]
        mov rcx, [VALUE(rdi, 1)]
        mov rdx, [VALUE(rdi, 2)]
        mov rsi, [VALUE(rdi, 6)]
        mov r8, [VALUE(rdi, 8)]
        mov r9, [VALUE(rdi, 9)]
        mov r10, [VALUE(rdi, 10)]
        mov rdi, [VALUE(rdi, 7)]
        call r11
store_result:
        mov rdi, [rbp - 48]
        mov [VALUE(rdi, 0)], rax
        mov [VALUE(rdi, 2)], rdx
        movq [VALUE(rdi, 16)], xmm0
        movq [VALUE(rdi, 17)], xmm1
leave_managed:
        mov rbx, [rbp - 8]
        mov r12, [rbp - 16]
        mov r13, [rbp - 24]
        mov r14, [rbp - 32]
        mov r15, [rbp - 40]
        leave
        ret
END arch_enter

FUNCTION arch_enter_filter
        ENTER_MANAGED
        push rbp
        push rbp
        mov rbx, [VALUE(rdi, 3)]
        mov rbp, rdx
        call rsi
        pop rbp
        jmp store_result
END arch_enter_filter

FUNCTION arch_exit
        mov rbp, rdi
        jmp leave_managed
END arch_exit

FUNCTION arch_resume
        mov rbx, [VALUE(rdi, 3)]
        mov r12, [VALUE(rdi, 12)]
        mov r13, [VALUE(rdi, 13)]
        mov r14, [VALUE(rdi, 14)]
        mov r15, r8
        mov rbp, rdx
        mov rsp, rcx
        jmp rsi
END arch_resume

/* A C function; R11 holds the method. */
FUNCTION x86_callback_stub
        BEGIN_FRAME
        sub rsp, 32 * 8
        mov [VALUE(rsp, 1)], rcx
        mov [VALUE(rsp, 2)], rdx
        mov [VALUE(rsp, 6)], rsi
        mov [VALUE(rsp, 7)], rdi
        mov [VALUE(rsp, 8)], r8
        mov [VALUE(rsp, 9)], r9
        .irp n, ARGUMENT_FLOATS
        movq [VALUE(rsp, 16 + \n)], xmm\n
        .endr
        mov rdi, r11
        mov rsi, rsp
        lea rdx, [rbp + 16]
        call call_from_native
        mov rax, [VALUE(rsp, 0)]
        mov rdx, [VALUE(rsp, 2)]
        movq xmm0, [VALUE(rsp, 16)]
        movq xmm1, [VALUE(rsp, 17)]
        leave
        ret
END x86_callback_stub

        .section .note.GNU-stack, "", @progbits
