/* Each thread adds 1 to a word, again and again, in one of several ways. */
#include "workloads/locks/contest.h"
#include "workloads/measure/work.h"
#include "workloads/params.h"

#include <inttypes.h>

enum { STORE, FENCE, ADD, CAS, TAS, TTAS };
enum { PRIVATE, ADJACENT, SHARED };
enum { OPS_PER_CLOCK_READ = 512, LOCKINGS_PER_CLOCK_READ = 16 };
enum { WORDS_A_LINE_PAIR = SB_LINE_PAIR / sizeof(uint64_t) };

/* With tas and ttas, a word is a lock, and protects the count of the same index. */
typedef struct {
    _Alignas(SB_LINE_PAIR) sb_contest *contest;
    int operation;
    size_t stride;
    uint64_t cs_steps, think_steps;
    _Atomic uint64_t ops;
    _Alignas(SB_LINE_PAIR) _Atomic uint64_t words[SB_MAX_THREADS * WORDS_A_LINE_PAIR];
    uint64_t protected_counts[SB_MAX_THREADS * WORDS_A_LINE_PAIR];
} atomics_state;

/* A compiler would turn a fence of C11 into a locked instruction, the thing to compare it with. */
static inline void fence(void) {
#if defined(__x86_64__)
    __asm__ volatile("mfence" : : : "memory");
#else
    __asm__ volatile("dmb ish" : : : "memory");
#endif
}

__attribute__((always_inline)) static inline void add_many(_Atomic uint64_t *word, int operation) {
    for (int i = 0; i < OPS_PER_CLOCK_READ; i++) {
        if (operation == ADD) {
            atomic_fetch_add(word, 1);
            continue;
        }
        uint64_t seen = atomic_load_explicit(word, memory_order_relaxed);
        if (operation == CAS)
            while (!atomic_compare_exchange_weak(word, &seen, seen + 1))
                continue;
        else
            atomic_store_explicit(word, seen + 1, memory_order_relaxed);
        if (operation == FENCE)
            fence();
    }
}

/* The exchange's acquire pairs with the release of the previous holder. */
static void lock_many(atomics_state *state, size_t index) {
    _Atomic uint64_t *word = &state->words[index];
    bool test_first = state->operation == TTAS;
    for (int i = 0; i < LOCKINGS_PER_CLOCK_READ; i++) {
        while ((test_first && atomic_load_explicit(word, memory_order_relaxed)) ||
               atomic_exchange_explicit(word, 1, memory_order_acquire))
            continue;
        sb_work_keep(sb_work(state->protected_counts[index]++, state->cs_steps));
        atomic_store_explicit(word, 0, memory_order_release);
        sb_work_keep(sb_work(index, state->think_steps));
    }
}

static void contend(sb_contender *self) {
    atomics_state *state = self->shared;
    size_t index = self->index * state->stride;
    uint64_t batches = 0;
    for (; sb_ticks() < self->window_end; batches++)
        if (state->operation == STORE)
            add_many(&state->words[index], STORE);
        else if (state->operation == FENCE)
            add_many(&state->words[index], FENCE);
        else if (state->operation == ADD)
            add_many(&state->words[index], ADD);
        else if (state->operation == CAS)
            add_many(&state->words[index], CAS);
        else
            lock_many(state, index);
    state->ops +=
        batches * (state->operation >= TAS ? LOCKINGS_PER_CLOCK_READ : OPS_PER_CLOCK_READ);
}

static const char *check(const sb_trial *trial) {
    return sb_trial_integer(trial, "operation") <= FENCE && sb_trial_is(trial, "words", "shared")
               ? "a load and a store would lose additions to a shared word; use words=adjacent"
               : NULL;
}

static bool ignores(const sb_trial *trial, const char *key) {
    return SB_KEY_IS(key, "cs", "think") && sb_trial_integer(trial, "operation") < TAS;
}

static sb_outcome setup(sb_trial *trial) {
    static const size_t strides[] = {[PRIVATE] = WORDS_A_LINE_PAIR, [ADJACENT] = 1, [SHARED] = 0};
    atomics_state *state = sb_contest_state(trial, sizeof *state);
    state->operation = (int)sb_trial_integer(trial, "operation");
    state->stride = strides[sb_trial_integer(trial, "words")];
    state->cs_steps = sb_work_steps(trial, sb_trial_integer(trial, "cs"));
    state->think_steps = sb_work_steps(trial, sb_trial_integer(trial, "think"));
    return sb_contest_setup(trial, (sb_contest_plan){.contend = contend});
}

static sb_outcome verify(sb_trial *trial) {
    atomics_state *state = trial->state;
    sb_contest_end(state->contest);
    uint64_t sum = 0;
    for (size_t i = 0; i < (size_t)SB_MAX_THREADS * WORDS_A_LINE_PAIR; i++)
        sum += state->words[i] + state->protected_counts[i];
    trial->ops = state->ops;
    trial->result = (int64_t)sum;
    if (sum != trial->ops)
        return sb_trial_note(trial, SB_WRONG, "%" PRIu64 " additions came to %" PRIu64, trial->ops,
                             sum);
    return SB_OK;
}

static const sb_param operation = {
    .name = "operation",
    .help = "a plain store, that and a fence, an atomic add, a compare-and-swap loop, or a spin "
            "lock with test-and-set or test-and-test-and-set",
    .fallback = "add",
    SB_CHOICES("store", "fence", "add", "cas", "tas", "ttas")};

static const sb_param words = {.name = "words",
                               .help = "a cache line for each thread, adjacent words, or one word",
                               .fallback = "private",
                               SB_CHOICES("private", "adjacent", "shared")};

const sb_workload sb_workload_atomics = {
    .name = "atomics",
    .summary = "threads add to words that are private, adjacent or shared",
    .op = "addition",
    .params = (const sb_param *const[]){&operation, &words, &sb_param_threads, &sb_param_placement,
                                        &sb_param_cs, &sb_param_think, &sb_param_duration, NULL},
    .metrics = (const char *const[]){NULL},
    .check = check,
    .ignores = ignores,
    .overhead_ns = sb_contest_overhead_ns,
    .setup = setup,
    .verify = verify,
    SB_CONTEST_HOOKS};
