/* Help with an event name that libpfm4 refuses. */
#ifndef SB_HARNESS_EVENT_NAMES_H
#define SB_HARNESS_EVENT_NAMES_H

/* What is wrong with `name`, the nearest name that this machine has, and the valid forms. */
const char *sb_event_complaint(const char *name);

#endif
