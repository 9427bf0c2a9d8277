/*
 * O_NONBLOCK belongs to an open file description, which duplicates and other processes share. So
 * the library only borrows it: a flag that it has set is cleared again when the last handle on that
 * description closes, or when the process exits.
 */
#ifndef SB_POOL_IO_NONBLOCKING_H
#define SB_POOL_IO_NONBLOCKING_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* One descriptor's part in a flag that the library has set. All zeros has no part in any. */
typedef struct sb_flag_loan {
    struct sb_flag_loan *next;
    uint64_t description; /* a serial number, which the loans of duplicates have in common */
    ino_t inode;
    int descriptor;
} sb_flag_loan;

/* Makes the descriptor non-blocking. Returns false if somebody else has done so. That may be
 * another process, which will clear the flag again, so call sb_nonblocking_renew before each use.
 */
bool sb_nonblocking_begin(sb_flag_loan *loan, int descriptor);
void sb_nonblocking_renew(sb_flag_loan *loan, int descriptor);

/* `is_open` is false if the descriptor's number now names something else. */
void sb_nonblocking_end(sb_flag_loan *loan, bool is_open);

/* For the child of a fork, since the flags are the parent's to clear. */
void sb_nonblocking_forget_all(void);

#endif
