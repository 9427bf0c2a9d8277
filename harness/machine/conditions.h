/* What the kernel says about the things that distort a measurement. */
#ifndef SB_HARNESS_CONDITIONS_H
#define SB_HARNESS_CONDITIONS_H

#include "harness/machine/topology.h"

/* Two running totals, and the share that one is of the other. */
typedef struct {
    double part, whole;
    double share;
    bool over_run; /* else since the totals began */
} sb_system_totals;

/* What is unknown is NAN, or an empty text. */
typedef struct {
    const char *governor;       /* of the CPUs in use; several are joined by commas */
    const char *turbo;          /* "on" or "off" */
    const char *turbo_fix;      /* the command that turns it off */
    const char *smt_control;    /* as in /sys/devices/system/cpu/smt/control */
    double cpu_quota;           /* in CPUs; NAN also if there is none */
    sb_system_totals throttled; /* of the quota's periods */
    sb_system_totals stolen;    /* of all CPU time */
    double load, other_runnable;
    double paranoid, nmi_watchdog; /* the kernel's settings */
    bool hypervisor;
    bool trusts_counter;   /* see workloads/measure/ticks.h */
    const char *emulation; /* the evidence that an emulator runs this process */
} sb_conditions;

/* `root` goes before /sys and /proc, and is empty for this machine. */
sb_conditions sb_conditions_read(const char *root, const sb_topology *topology);

/* Whether this is a virtual machine on real CPUs, and not an emulated one. */
bool sb_is_virtual_machine(void);

/* Narrows the tallies of this machine to the time since they were read, if that is long enough. */
void sb_conditions_close(sb_conditions *conditions);

#endif
