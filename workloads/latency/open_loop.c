#include "workloads/latency/open_loop.h"

#include "workloads/measure/random.h"

#include <math.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { NS_PER_SECOND = 1000000000, MAX_REQUESTS = 10000000 };

const sb_param sb_param_rate = {.name = "rate",
                                .help = "requests a second, at random times",
                                .kind = SB_PARAM_INTEGER,
                                .fallback = "10000",
                                .min = 1,
                                .max = 1e7};

const sb_param sb_param_service = {.name = "service",
                                   .help = "the work of one request",
                                   .kind = SB_PARAM_DURATION,
                                   .fallback = "5us",
                                   .max = 1e9};

static double mean_gap(const sb_trial *trial) {
    return NS_PER_SECOND / (double)sb_trial_integer(trial, "rate");
}

const char *sb_open_loop_check(const sb_trial *trial) {
    double requests = (double)sb_trial_integer(trial, "duration") / mean_gap(trial);
    if (requests < 1)
        return "rate times duration is less than one request";
    return requests > MAX_REQUESTS ? "rate times duration is over 10,000,000 requests" : NULL;
}

/* Returns how many there are. `arrivals` may be NULL. */
static size_t draw(const sb_trial *trial, sb_arrival *arrivals) {
    double gap = mean_gap(trial), duration = (double)sb_trial_integer(trial, "duration"), due = 0;
    uint64_t random = trial->seed;
    for (size_t count = 0;; count++) {
        due -= gap * log1p(-(double)(sb_random_next(&random) >> 11) * 0x1p-53);
        if (due >= duration)
            return count;
        if (arrivals)
            arrivals[count].due = (int64_t)due;
    }
}

sb_open_loop *sb_open_loop_create(const sb_trial *trial) {
    bool is_traced = sb_trial_is(trial, "trace", "on");
    size_t size_of_one =
        sizeof(sb_arrival) + sizeof(int64_t) + (is_traced ? sizeof(sb_request) : 0);
    sb_open_loop *loop = sb_trial_allocate(trial, sizeof *loop + draw(trial, NULL) * size_of_one);
    loop->count = draw(trial, loop->arrivals);
    loop->duration = sb_trial_integer(trial, "duration");
    loop->issued = (int64_t *)(loop->arrivals + loop->count);
    loop->traced = is_traced ? (sb_request *)(loop->issued + loop->count) : NULL;
    /* These touch every page, so that measuring takes no page fault. */
    explicit_bzero(loop->issued, loop->count * sizeof *loop->issued);
    for (size_t i = 0; is_traced && i < loop->count; i++)
        loop->traced[i].due = loop->arrivals[i].due;
    return loop;
}

void sb_sleep_thread_until(int64_t deadline) {
    struct timespec until = {deadline / NS_PER_SECOND, deadline % NS_PER_SECOND};
    while (sb_now() < deadline)
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

void sb_open_loop_start_at(sb_open_loop *loop, int64_t start) {
    loop->start = start;
    loop->cutoff = start + loop->duration + SB_OPEN_LOOP_GRACE_NS;
}

void sb_open_loop_run(sb_open_loop *loop, const sb_open_loop_plan *plan) {
    prctl(PR_SET_TIMERSLACK, 1);
    sb_open_loop_start_at(loop, sb_now());
    size_t issued = 0, ticks = 0;
    for (;;) {
        int64_t request_due = issued < loop->count ? loop->arrivals[issued].due : loop->duration;
        int64_t tick_due = (int64_t)ticks * plan->period;
        if (plan->tick && tick_due < request_due) {
            sb_sleep_thread_until(loop->start + tick_due);
            plan->tick(plan->context, ticks++);
            continue;
        }
        sb_sleep_thread_until(loop->start + request_due);
        if (issued == loop->count)
            return;
        loop->issued[issued] = sb_now();
        if (loop->traced)
            loop->traced[issued].first.ready = loop->issued[issued];
        plan->issue(plan->context, issued++);
    }
}

void sb_open_loop_trace_start(sb_open_loop *loop, size_t index) {
    loop->traced[index].first.began = sb_now();
    loop->traced[index].first.carrier = gettid();
}

void sb_open_loop_trace_resume(sb_open_loop *loop, size_t index, int64_t deadline) {
    loop->traced[index].after_sleep = (sb_queueing){deadline, sb_now(), gettid()};
}

static bool is_served(const sb_open_loop *loop, const sb_arrival *arrival) {
    return arrival->finished != 0 && arrival->finished <= loop->cutoff;
}

static int64_t end_of(const sb_open_loop *loop, const sb_arrival *arrival) {
    return is_served(loop, arrival) ? arrival->finished : loop->cutoff;
}

sb_outcome sb_open_loop_explain(sb_open_loop *loop, sb_trial *trial, sb_timeline *timeline,
                                sb_timeline_load load) {
    for (size_t i = 0; loop->traced && i < loop->count; i++) {
        sb_request *request = &loop->traced[i];
        request->due += loop->start;
        request->finished = end_of(loop, &loop->arrivals[i]);
        sb_timeline_waited(timeline, request->due, request->finished);
    }
    sb_timeline_explain(timeline, trial, load, loop->traced, loop->count);
    return sb_timeline_write(timeline, trial);
}

/* As for p99_ns, ten samples must lie beyond the percentile. */
static void report_parts(const sb_open_loop *loop, sb_trial *trial, bool all_are_served) {
    enum { FEWEST_SAMPLES = 1000 };
    if (loop->count < FEWEST_SAMPLES || !loop->issued[0])
        return;
    sb_histogram late = {0}, from_issue = {0};
    for (size_t i = 0; i < loop->count; i++) {
        sb_histogram_record(&late, loop->issued[i] - loop->start - loop->arrivals[i].due);
        sb_histogram_record(&from_issue, loop->arrivals[i].finished - loop->issued[i]);
    }
    sb_trial_report(trial, "p99_late_ns", (double)sb_histogram_percentile(&late, 990));
    if (all_are_served)
        sb_trial_report(trial, "p99_from_issue_ns",
                        (double)sb_histogram_percentile(&from_issue, 990));
}

sb_outcome sb_open_loop_report(sb_open_loop *loop, sb_trial *trial) {
    size_t served = 0;
    for (const sb_arrival *each = loop->arrivals; each < loop->arrivals + loop->count; each++) {
        int64_t end = end_of(loop, each);
        sb_histogram_record(&loop->latencies, end - loop->start - each->due);
        if (!is_served(loop, each))
            sb_histogram_record(&loop->unserved, end - loop->start - each->due);
        served += is_served(loop, each);
    }
    report_parts(loop, trial, served == loop->count);
    trial->ops = served;
    trial->result = (int64_t)served;
    sb_trial_report(trial, "unserved", (double)(loop->count - served));
    if (served < loop->count)
        sb_trial_note(trial, SB_OK, "with unserved requests, latencies are lower bounds");
    return sb_histogram_report_cut_off(&loop->latencies, &loop->unserved, SB_CUT_OFF_STARVED,
                                       trial);
}
