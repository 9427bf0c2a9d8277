/*
 * A loop whose length in instructions is known, to check the counters against. `on` chooses the
 * thread that runs it; every other thread sleeps meanwhile.
 */
#include "workloads/forkjoin/placed_pool.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>

enum { ON_MAIN, ON_WORKER, ON_SPARE, ON_THREAD };
enum { INSTRUCTIONS_PER_TURN = 2 };

static const sb_param param_turns = {.name = "turns",
                                     .help = "of the loop, at two instructions each",
                                     .kind = SB_PARAM_INTEGER,
                                     .fallback = "50000000",
                                     .min = 1,
                                     .max = 1e10};
static const sb_param param_on = {
    .name = "on",
    .help = "who runs it; a spare is born in the window, and a thread also ends there",
    .fallback = "main",
    SB_CHOICES("main", "worker", "spare", "thread")};

typedef struct {
    sb_task task;
    struct loop *owner;
} loop_task;

typedef struct loop {
    sb_trial *trial;
    sb_placed_pool placed; /* has no pool with on=main or on=thread */
    loop_task counting, blocking;
    sem_t counted;
    uint64_t turns, turns_done;
} loop;

static void count_down(loop *state) {
    uint64_t left = state->turns;
#if defined(__x86_64__)
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc");
#else
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(left) : : "cc");
#endif
    state->turns_done += state->turns - left;
}

static int count_in_pool(sb_worker *worker, sb_task *task) {
    (void)worker;
    loop *state = ((loop_task *)task)->owner;
    count_down(state);
    sem_post(&state->counted);
    return 0;
}

static void *count_in_thread(void *context) {
    loop *state = context;
    state->trial->place_thread(state->trial, 0);
    count_down(state);
    return NULL;
}

/* A join could run the task on this worker. A semaphore of libc's is a wait that the pool cannot
 * help with. */
static int leave_to_spare(sb_worker *worker, sb_task *task) {
    loop *state = ((loop_task *)task)->owner;
    int error = sb_blocking_begin();
    if (error)
        return error;
    error = sb_pool_submit(sb_worker_pool(worker), &state->counting.task);
    while (!error && sem_wait(&state->counted) != 0)
        continue;
    sb_blocking_end();
    return error;
}

static void place_worker(void *context, unsigned index) {
    (void)index;
    sb_trial *trial = context;
    trial->place_thread(trial, 0);
}

static sb_outcome setup(sb_trial *trial) {
    loop *state = trial->state = sb_trial_allocate(trial, sizeof *state);
    state->trial = trial;
    state->turns = (uint64_t)sb_trial_integer(trial, "turns");
    state->counting.owner = state->blocking.owner = state;
    sb_task_init(&state->counting.task, count_in_pool);
    sb_task_init(&state->blocking.task, leave_to_spare);
    sem_init(&state->counted, 0, 0);
    int64_t on = sb_trial_integer(trial, "on");
    if (on == ON_MAIN)
        trial->place_thread(trial, 0);
    if (on == ON_MAIN || on == ON_THREAD)
        return SB_OK;
    sb_pool_options options = {
        .parallelism = 1, .wait = SB_WAIT_PARK, .on_start = place_worker, .hook_context = trial};
    return sb_placed_pool_open(&state->placed, trial, options);
}

static void begin(sb_trial *trial) {
    loop *state = trial->state;
    if (state->placed.pool)
        sb_placed_pool_begin(&state->placed);
}

static int count_on(loop *state, int64_t on) {
    if (on == ON_MAIN) {
        count_down(state);
        return 0;
    }
    if (on == ON_THREAD) {
        pthread_t thread;
        int error = pthread_create(&thread, NULL, count_in_thread, state);
        return -(error ? error : pthread_join(thread, NULL));
    }
    sb_task *first = on == ON_SPARE ? &state->blocking.task : &state->counting.task;
    int error = sb_pool_invoke(state->placed.pool, first);
    return error || on == ON_WORKER ? error : sb_task_wait(&state->counting.task, SB_FOREVER);
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    (void)iterations;
    int error = count_on(trial->state, sb_trial_integer(trial, "on"));
    return error ? sb_trial_note(trial, SB_FAILED, "no thread ran the loop: %s", strerror(-error))
                 : SB_OK;
}

static sb_outcome verify(sb_trial *trial) {
    loop *state = trial->state;
    if (state->placed.pool)
        sb_placed_pool_report(&state->placed, trial);
    trial->result = (int64_t)state->turns_done;
    trial->ops = state->turns * INSTRUCTIONS_PER_TURN;
    if (state->turns_done != state->turns)
        return sb_trial_note(trial, SB_WRONG, "the loop did not run exactly once");
    return SB_OK;
}

static void teardown(sb_trial *trial) {
    loop *state = trial->state;
    sb_placed_pool_close(&state->placed);
    sem_destroy(&state->counted);
}

const sb_workload sb_workload_loop = {
    .name = "loop",
    .summary = "a known number of instructions, to check the counters against",
    .op = "instruction",
    .params = (const sb_param *const[]){&param_turns, &param_on, &sb_param_placement, NULL},
    .metrics = (const char *const[]){SB_POOL_METRICS, NULL},
    .once = true,
    .setup = setup,
    .begin = begin,
    .run = run,
    .verify = verify,
    .teardown = teardown};
