/* See context.h. A saved context, from its stack pointer up: x29, x30, x19 to x28, d8 to d15, FPCR
 * and FPSR. No property note: a guarded control stack cannot follow a switch. */
#if defined(__aarch64__)

#define FRAME 176
#define FPCR_AT 160

.macro function name
    .globl \name
    .hidden \name
    .type \name, %function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro each_pair action
    \action x29, x30, 0
    \action x19, x20, 16
    \action x21, x22, 32
    \action x23, x24, 48
    \action x25, x26, 64
    \action x27, x28, 80
    \action d8, d9, 96
    \action d10, d11, 112
    \action d12, d13, 128
    \action d14, d15, 144
.endm

.macro save_pair first, second, at
    stp \first, \second, [sp, #\at]
    .cfi_rel_offset \first, \at
    .cfi_rel_offset \second, \at + 8
.endm

.macro load_pair first, second, at
    ldp \first, \second, [sp, #\at]
    .cfi_restore \first
    .cfi_restore \second
.endm

.macro save_context
    sub sp, sp, #FRAME
    .cfi_adjust_cfa_offset FRAME
    each_pair save_pair
    mrs x9, fpcr
    mrs x11, fpsr
    stp x9, x11, [sp, #FPCR_AT]
    mov x10, sp
    str x10, [x0]
.endm

/* Writing them is slow, and they seldom differ. */
.macro load_float_state control, status
    cmp x9, \control
    b.eq 1f
    msr fpcr, \control
1:  cmp x11, \status
    b.eq 2f
    msr fpsr, \status
2:
.endm

    .text
function sb_context_switch
    save_context
    mov sp, x1
    ldp x10, x12, [sp, #FPCR_AT]
    load_float_state x10, x12
    each_pair load_pair
    add sp, sp, #FRAME
    .cfi_adjust_cfa_offset -FRAME
    mov x0, x2
    ret
    .cfi_endproc
    .size sb_context_switch, . - sb_context_switch

function sb_context_start
    save_context
    load_float_state xzr, xzr
    mov sp, x1
    .cfi_undefined x30 /* a backtrace ends here */
    mov x29, xzr
    mov x0, x2
    blr x3
    brk #0
    .cfi_endproc
    .size sb_context_start, . - sb_context_start

.macro locate_pair first, second, at
    .cfi_offset \first, \at - FRAME
    .cfi_offset \second, \at + 8 - FRAME
.endm

function sb_context_unwind
    sub sp, sp, #16
    .cfi_adjust_cfa_offset 16
    save_pair x19, x30, 0
    mov x19, x0
    mov x9, x1
    mov x0, x2
    mov w1, w3
    .cfi_remember_state
    .cfi_def_cfa x19, FRAME
    each_pair locate_pair
    blr x9
    nop /* an unwinder looks up the return address, which must still be under these rules */
    .cfi_restore_state
    load_pair x19, x30, 0
    add sp, sp, #16
    .cfi_adjust_cfa_offset -16
    ret
    .cfi_endproc
    .size sb_context_unwind, . - sb_context_unwind

#endif
    .section .note.GNU-stack, "", %progbits
