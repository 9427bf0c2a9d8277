#include "pool/io/nonblocking.h"

#include "locks/word_lock.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum { BUCKETS = 1024 };

static struct {
    uint32_t lock;                /* of the rest, of every loan, and of the flags themselves */
    sb_flag_loan *loans[BUCKETS]; /* by inode */
    uint64_t last_description;
    bool is_exiting;
} table;

static ino_t inode_of(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

/* Two descriptors share a description if a flag that changes in one changes in the other. O_APPEND
 * means nothing to what epoll can watch. kcmp would tell too, but containers often forbid it. */
static bool share_description(int one, int flags, int other) {
    if (fcntl(other, F_GETFL) != flags)
        return false;
    fcntl(one, F_SETFL, flags ^ O_APPEND);
    bool has_changed = fcntl(other, F_GETFL) != flags;
    fcntl(one, F_SETFL, flags);
    return has_changed;
}

/* The serial number of the description if its flag is ours, and otherwise 0. */
static uint64_t set_flag(int descriptor, ino_t inode) {
    int flags = fcntl(descriptor, F_GETFL);
    if (!(flags & O_NONBLOCK))
        return fcntl(descriptor, F_SETFL, flags | O_NONBLOCK) == 0 ? ++table.last_description : 0;
    for (const sb_flag_loan *each = table.loans[inode % BUCKETS]; each; each = each->next)
        if (each->inode == inode && share_description(descriptor, flags, each->descriptor))
            return each->description;
    return 0;
}

static void clear_flag(int descriptor) {
    fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) & ~O_NONBLOCK);
}

bool sb_nonblocking_begin(sb_flag_loan *loan, int descriptor) {
    ino_t inode = inode_of(descriptor);
    sb_word_lock(&table.lock);
    uint64_t description = table.is_exiting ? 0 : set_flag(descriptor, inode);
    if (description && !loan->description) {
        *loan = (sb_flag_loan){table.loans[inode % BUCKETS], description, inode, descriptor};
        table.loans[inode % BUCKETS] = loan;
    }
    sb_word_unlock(&table.lock);
    return description != 0;
}

void sb_nonblocking_renew(sb_flag_loan *loan, int descriptor) {
    if (!(fcntl(descriptor, F_GETFL) & O_NONBLOCK))
        sb_nonblocking_begin(loan, descriptor);
}

void sb_nonblocking_end(sb_flag_loan *loan, bool is_open) {
    if (!loan->description)
        return;
    sb_word_lock(&table.lock);
    bool is_last = true;
    for (sb_flag_loan **link = &table.loans[loan->inode % BUCKETS]; *link;)
        if (*link == loan) {
            *link = loan->next;
        } else {
            is_last = is_last && (*link)->description != loan->description;
            link = &(*link)->next;
        }
    if (is_last && is_open)
        clear_flag(loan->descriptor);
    *loan = (sb_flag_loan){0};
    sb_word_unlock(&table.lock);
}

void sb_nonblocking_forget_all(void) {
    memset(&table, 0, sizeof table);
}

/* The priority puts it after the program's own destructors, which may still use their handles. */
__attribute__((destructor(101))) static void clear_flags_at_exit(void) {
    sb_word_lock(&table.lock);
    table.is_exiting = true;
    for (size_t i = 0; i < BUCKETS; i++)
        for (const sb_flag_loan *each = table.loans[i]; each; each = each->next)
            if (inode_of(each->descriptor) == each->inode) /* not closed behind our back */
                clear_flag(each->descriptor);
    sb_word_unlock(&table.lock);
}
