/* See context.h. A saved context, from its stack pointer up: MXCSR, the x87 control and status
 * words, r15 to r12, rbx, rbp, and the return address. No property note: shadow stacks cannot follow
 * a switch. */
#if defined(__x86_64__)

.macro function name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro save_context
    .irp register, rbp, rbx, r12, r13, r14, r15
    push %\register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %\register, 0
    .endr
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    stmxcsr (%rsp)
    fnstcw 4(%rsp)
    fnstsw %ax
    mov %ax, 6(%rsp)
    mov %eax, %r10d
    mov (%rsp), %r8d
    movzwl 4(%rsp), %r9d
    mov %rsp, (%rdi)
.endm

/* Loading is slow, and they seldom differ. The low byte of the x87 status word has the exception
 * flags, which can be loaded only as part of the whole environment. That is put together in the red
 * zone. Unlike fldcw, fnstenv does not trap on a flag that the last context has left. */
.macro load_float_state from
    cmp (\from), %r8d
    je 1f
    ldmxcsr (\from)
1:  xor 4(\from), %r9w
    xor 6(\from), %r10b
    movzbl %r10b, %r10d
    or %r10d, %r9d
    jz 2f
    fnstenv -32(%rsp)
    movzwl 4(\from), %r9d
    mov %r9w, -32(%rsp)
    movzbl 6(\from), %r9d
    mov %r9b, -28(%rsp)
    fldenv -32(%rsp)
2:
.endm

    .section .rodata
    .p2align 2
default_float_state:
    .long 0x1f80, 0x37f

    .text
function sb_context_switch
    save_context
    mov %rsi, %rsp
    load_float_state %rsp
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    .irp register, r15, r14, r13, r12, rbx, rbp
    pop %\register
    .cfi_adjust_cfa_offset -8
    .cfi_restore %\register
    .endr
    mov %rdx, %rax
    ret
    .cfi_endproc
    .size sb_context_switch, . - sb_context_switch

function sb_context_start
    save_context
    lea default_float_state(%rip), %rax
    load_float_state %rax
    mov %rsi, %rsp
    .cfi_undefined %rip /* a backtrace ends here */
    xor %ebp, %ebp
    mov %rdx, %rdi
    call *%rcx
    ud2
    .cfi_endproc
    .size sb_context_start, . - sb_context_start

function sb_context_unwind
    push %rbx
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rbx, 0
    mov %rdi, %rbx
    mov %rsi, %rax
    mov %rdx, %rdi
    mov %ecx, %esi
    .cfi_remember_state
    .cfi_def_cfa %rbx, 64
    .cfi_offset %rbp, -16
    .cfi_offset %rbx, -24
    .cfi_offset %r12, -32
    .cfi_offset %r13, -40
    .cfi_offset %r14, -48
    .cfi_offset %r15, -56
    call *%rax
    nop /* an unwinder looks up the return address, which must still be under these rules */
    .cfi_restore_state
    pop %rbx
    .cfi_adjust_cfa_offset -8
    .cfi_restore %rbx
    ret
    .cfi_endproc
    .size sb_context_unwind, . - sb_context_unwind

#endif
    .section .note.GNU-stack, "", %progbits
