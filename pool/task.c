/* How a task ends, and how one thread waits for that. The state word is described in internal.h. */
#include "locks/parker.h"
#include "locks/spinner.h"
#include "pool/internal.h"
#include "pool/system/noexcept.h"

#include <errno.h>

/* A submitted task's state says which process is to run it, in bits that a parker's address leaves
 * free: they lie above user space, and below the tag of an address on aarch64. */
enum { PROCESS_SHIFT = 48, PROCESSES = 255 };
#define PROCESS_BITS ((uint64_t)PROCESSES << PROCESS_SHIFT)
#define JOINER_BITS (~(PROCESS_BITS | SB_TASK_FLAGS))

static uint64_t this_process(void) {
    return (uint64_t)(1 + sb_process_generation % PROCESSES) << PROCESS_SHIFT;
}

void sb_task_claim_for_process(sb_task *task) {
    if (!sb_task_is(task, SB_TASK_JOB) || sb_task_is(task, SB_TASK_COMPLETER))
        __atomic_fetch_or(&task->state, this_process(), __ATOMIC_RELAXED);
}

static uint64_t load_state(const sb_task *task) {
    /* Acquire pairs with the release that ends the task: its writes come with DONE. */
    uint64_t state = __atomic_load_n(&task->state, __ATOMIC_ACQUIRE);
    if (state & SB_TASK_DONE)
        sb_note_acquire(&task->state);
    return state;
}

static bool replace_state(sb_task *task, uint64_t *seen, uint64_t next) {
    return __atomic_compare_exchange_n(&task->state, seen, next, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

static sb_parker *joiner_in(uint64_t state) {
    return (sb_parker *)(uintptr_t)(state & JOINER_BITS);
}

void sb_job_init(sb_job *job, sb_job_fn *run, sb_job_discard_fn *discard) {
    *job = (sb_job){.task.state = SB_TASK_JOB, .run = run, .discard = discard};
}

bool sb_task_done(const sb_task *task) {
    return load_state(task) & SB_TASK_DONE;
}

bool sb_task_cancelled(const sb_task *task) {
    return load_state(task) & SB_TASK_CANCELLED;
}

int sb_task_result(const sb_task *task) {
    return (int)(uint32_t)(load_state(task) >> 32);
}

bool sb_task_cancel(sb_task *task) {
    for (uint64_t state = load_state(task); !(state & SB_TASK_DONE);)
        if (replace_state(task, &state, state | SB_TASK_CANCELLED))
            return true;
    return false;
}

void sb_task_complete(sb_task *task, int result) {
    sb_note_release(&task->state);
    /* The last access to the task, which its joiner may free at once. Release pairs with
     * load_state; acquire pairs with the joiner's registration, for its parker. */
    uint64_t before = __atomic_exchange_n(&task->state, SB_TASK_DONE_(result), __ATOMIC_ACQ_REL);
    SB_CHECK(!(before & SB_TASK_DONE), "a task ends once");
    SB_RACE_POINT("task.completed");
    if (joiner_in(before))
        sb_unpark(joiner_in(before));
}

void sb_task_discard(sb_task *task, int error) {
    sb_job *job = (sb_job *)task;
    if (!(load_state(task) & SB_TASK_JOB))
        sb_task_complete(task, error);
    else if (job->discard)
        SB_CALL_NOEXCEPT(job->discard, job, error, 0, 0);
}

int sb_invoke_slow_(sb_worker *worker, sb_task *task) {
    uint64_t state = load_state(task);
    if (state & SB_TASK_DONE)
        return sb_task_result(task);
    if (state & SB_TASK_CANCELLED) {
        sb_task_discard(task, -ECANCELED);
        return -ECANCELED;
    }
    if (state & SB_TASK_JOB) {
        SB_CALL_NOEXCEPT(((sb_job *)task)->run, worker, task, 0, 0);
        return 0;
    }
    int result = SB_CALL_NOEXCEPT(task->run, worker, task, 0, 0);
    sb_task_complete(task, result);
    return result;
}

int sb_task_await(sb_task *task, sb_wait_policy policy, int64_t deadline) {
    sb_spinner spinner = sb_spinner_start(policy, deadline);
    while (!sb_task_done(task) && sb_spinner_step(&spinner)) {
    }

    uint64_t self = (uintptr_t)sb_parker_self();
    uint64_t state = load_state(task);
    do {
        if (state & SB_TASK_DONE)
            return 0;
        if ((state & PROCESS_BITS) && (state & PROCESS_BITS) != this_process())
            return -ESHUTDOWN; /* its pool's threads stayed behind in the parent */
        if (joiner_in(state))
            return -EBUSY;
        SB_RACE_POINT("task.before_park");
    } while (!replace_state(task, &state, state | self));

    sb_wait_reason reason = {.what = "a task", .object = task};
    while (!sb_task_done(task) && sb_park_for(&reason, false, deadline) == 0) {
    }
    for (state = load_state(task); !(state & SB_TASK_DONE);)
        if (replace_state(task, &state, state & ~JOINER_BITS))
            return -ETIMEDOUT;
    return 0;
}
