/*
 * The loader's entry points. It tells their caller by the return address, to follow that module's
 * RUNPATH. So each must end in a jump, for which this file is always optimised.
 */
#include "locks/preload/preload.h"

#include <dlfcn.h>

#define ENDS_IN_A_JUMP SB_EXPORT __attribute__((no_profile_instrument_function))

/* Another library's constructor may call this before ours has redirected glibc's symbols. */
ENDS_IN_A_JUMP void *dlopen(const char *file, int flags) {
    sb_preload_mode();
    return sb_next_dlopen(file, flags);
}

ENDS_IN_A_JUMP void *dlmopen(Lmid_t space, const char *file, int flags) {
    if (sb_preload_mode() == &sb_replaced && space != LM_ID_BASE)
        sb_preload_fail("the program loads a second C library with dlmopen, which would enter "
                        "mutexes that are held. Use lock=native. It loads ",
                        file ? file : "nothing");
    return sb_next_dlmopen(space, file, flags);
}
