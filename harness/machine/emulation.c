#include "harness/machine/emulation.h"

#include "harness/base/system_file.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

static bool mentions(const char *root, const char *path, const char *word) {
    return strstr(sb_file_text(sb_format("%s%s", root, path)), word) != NULL;
}

bool sb_is_qemu_board(const char *root) {
    return mentions(root, "/sys/firmware/devicetree/base/compatible", "dummy-virt") ||
           mentions(root, "/sys/class/dmi/id/sys_vendor", "QEMU");
}

static const char *evidence_of_the_cpu(const char *root) {
#ifdef __x86_64__
    unsigned leaves, signature[3];
    __cpuid(0x40000000, leaves, signature[0], signature[1], signature[2]);
    if (memcmp(signature, "TCGTCGTCGTCG", sizeof signature) == 0)
        return "CPUID names QEMU's translator";
#elif defined(__aarch64__)
    /* Under hardware virtualization a guest has its host's timer. */
    enum { QEMU_TIMER_HZ = 62500000 };
    uint64_t timer_hz;
    __asm__("mrs %0, cntfrq_el0" : "=r"(timer_hz));
    if (timer_hz == QEMU_TIMER_HZ && sb_is_qemu_board(root))
        return "a QEMU board with the timer of QEMU's translator";
#endif
    if (mentions(root, "/proc/cpuinfo", "CPU implementer\t: 0x00"))
        return "the CPU's maker has the code that Arm reserves for software";
    return mentions(root, "/proc/cpuinfo", "VirtualApple") ? "the CPU is Rosetta's" : "";
}

const char *sb_emulation_evidence(const char *root) {
    const char *declared = getenv("STEALBENCH_EMULATED"), *preloaded = getenv("LD_PRELOAD");
    const char *kernel = sb_file_text(sb_format("%s/proc/sys/kernel/arch", root));
    struct utsname system;
    if (*kernel && uname(&system) == 0 && strcmp(kernel, system.machine) != 0)
        return sb_format("a program for %s on a kernel for %s", system.machine, kernel);
    if (preloaded && strstr(preloaded, "vgpreload_core"))
        return "Valgrind runs the program";
    if (declared && *declared && strcmp(declared, "0") != 0)
        return "STEALBENCH_EMULATED is set";
    return evidence_of_the_cpu(root);
}
