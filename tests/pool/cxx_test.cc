// SB_TYPED_TASK in C++, with a struct and with a pointer.
#include <stealbench/typed.h>

namespace {

struct range {
    long begin, end;
};

SB_TYPED_TASK(sum, long, range);
SB_TYPED_TASK(rest_of, const char *, const char *);

long sum(sb_worker *worker, sb_slot *slot, range all) {
    if (all.end - all.begin == 1)
        return all.begin;
    long middle = (all.begin + all.end) / 2;
    sum_forked upper = sum_fork(worker, &slot, {middle, all.end});
    long lower = sum(worker, slot, {all.begin, middle});
    return lower + sum_join(worker, &slot, upper);
}

const char *rest_of(sb_worker *, sb_slot *, const char *text) {
    return text + 1;
}

} // namespace

int main() {
    sb_pool *pool = nullptr;
    long total = 0;
    const char *rest = nullptr;
    bool right = sb_pool_create(&pool, nullptr) == 0 && sum_invoke(pool, {1, 10001}, &total) == 0 &&
                 total == 50005000 && rest_of_invoke(pool, "ab", &rest) == 0 && *rest == 'b';
    return sb_pool_destroy(pool) == 0 && right ? 0 : 1;
}
