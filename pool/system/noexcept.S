/* See noexcept.h. The unwinder asks each frame's personality routine whether that frame handles the
 * exception. This frame's routine answers with a fatal error. */
#if defined(__x86_64__)
#include <cet.h>
#endif

#define PC_RELATIVE_32 0x1b
#define URC_FATAL_PHASE1_ERROR 3

    .text
    .globl sb_call_noexcept
    .hidden sb_call_noexcept
    .type sb_call_noexcept, %function
    .p2align 4
sb_call_noexcept:
    .cfi_startproc
    .cfi_personality PC_RELATIVE_32, refuse_to_unwind
#if defined(__x86_64__)
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    call *%r8
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
#else
    stp x29, x30, [sp, #-16]!
    .cfi_adjust_cfa_offset 16
    .cfi_rel_offset x29, 0
    .cfi_rel_offset x30, 8
    mov x29, sp
    blr x4
    ldp x29, x30, [sp], #16
    .cfi_adjust_cfa_offset -16
    .cfi_restore x29
    .cfi_restore x30
#endif
    ret
    .cfi_endproc
    .size sb_call_noexcept, . - sb_call_noexcept

    .type refuse_to_unwind, %function
refuse_to_unwind:
#if defined(__x86_64__)
    _CET_ENDBR
    mov $(URC_FATAL_PHASE1_ERROR), %eax
#else
    mov w0, #URC_FATAL_PHASE1_ERROR
#endif
    ret
    .size refuse_to_unwind, . - refuse_to_unwind

    .section .note.GNU-stack, "", %progbits
