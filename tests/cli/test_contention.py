"""`contention` names what a program waits for. How large a gain is depends on the machine."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import wait_until

SOURCES = Path(__file__).parents[1] / "preload"
CPUS = sorted(os.sched_getaffinity(0))[:2]

two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="on one CPU no wait leaves another idle")


def built(stealbench, name):
    return str(Path(stealbench.path).parent / "tests" / name)


def line_of(source, text):
    lines = (SOURCES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def compiled(stealbench, source, *flags, compiler="gcc"):
    subprocess.run([compiler, "-g", "-O1", "-D_GNU_SOURCE", "-pthread", "-xc", *flags, "-", "-op"],
                   input=source.encode(), cwd=stealbench.folder, check=True, timeout=60)
    return "./p"


def examine(stealbench, *words, options=()):
    return json.loads(stealbench("contention", "--json", *options, "--", *words,
                                 prepare=lambda: os.sched_setaffinity(0, CPUS)).stdout)


def own_causes(report):
    """On a loaded machine, the want of a CPU may come first."""
    return [cause for cause in report["causes"] if cause["kind"] != "cpu"]


@two_cpus
@pytest.mark.parametrize("program, kind, target, culprit", [
    ("background", "mutex", "index_lock", "compact .*"),
    ("jobs", "mutex", r"the mutex made in open_jobs \(planted.c:\d+\)", "do_jobs .*"),
    ("pipeline", "condition", "parsed.has_room|encoded.has_items",
     "(get|put) .* in thread encode"),
    ("semaphore", "semaphore", "frames", "render .*"),
    ("futex", "futex", "tickets", "issue .*"),
    ("barrier", "barrier", "step_end", "large_part .*"),
    ("spin", "spin", "tally_lock", "tally .*"),
    ("join", "join", "None", "thread do_part"),
    ("idle", "serial", "None", r"thread main \(planted\)"),
])
def test_the_planted_cause_comes_first(stealbench, program, kind, target, culprit):
    report = examine(stealbench, built(stealbench, "planted"), program, "250")
    first = own_causes(report)[0]
    assert (report["ranked_by"], first["kind"]) == ("end", kind), report["causes"]
    assert re.fullmatch(target, str(first["object"])) and re.fullmatch(culprit, first["culprit"])
    if program in ("jobs", "idle"):
        assert "condition" not in [cause["kind"] for cause in report["causes"]]


@pytest.mark.parametrize("program, kind, target, culprit", [
    ("holder", "mutex", "index_lock",
     f"compact (planted.c:{line_of('planted.c', 'the long hold')})"),
    ("writer", "rwlock", "table_lock", f"rebuild (planted.c:{line_of('planted.c', '_wrlock')})"),
])
def test_a_long_holder_is_blamed(stealbench, program, kind, target, culprit):
    """These are two equal jobs. Which ends last, and so the rank, depends on the machine's load."""
    causes = examine(stealbench, built(stealbench, "planted"), program, "250")["causes"]
    assert [(each["kind"], each["object"], each["culprit"]) for each in causes
            if each["object"]] == [(kind, target, culprit)]


def test_a_mutex_that_the_end_never_waits_for_gains_nothing(stealbench):
    report = examine(stealbench, built(stealbench, "planted"), "harmless", "250")
    assert [(cause["object"], cause["gain"]) for cause in report["causes"]
            if cause["kind"] == "mutex"] == [("log_lock", 1)]


@two_cpus
def test_openmp_threads_that_spin_at_a_barrier_are_seen_to_wait(stealbench):
    program = compiled(stealbench, """
        #include <omp.h>
        int main(void) {
            long parts = 0;
            for (int step = 0; step < 20; step++) {
                #pragma omp parallel num_threads(2) reduction(+: parts)
                {
                    for (volatile long i = 0; i < 5000000 * omp_get_thread_num(); i++) {}
                    parts++;
                }
            }
            return parts != 40;
        }""", "-fopenmp")
    first = own_causes(examine(stealbench, program))[0]
    assert first["kind"] == "barrier" and "main._omp_fn" in first["object"]


def test_a_constructor_may_wait_for_threads_with_its_own_openmp(stealbench):
    """The loader's lock is held meanwhile, and the library is opened with RTLD_LOCAL."""
    library = compiled(stealbench, """
        #include <pthread.h>
        int entries;
        __attribute__((constructor)) static void start(void) {
            static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
            #pragma omp parallel for schedule(static) num_threads(2)
            for (int i = 0; i < 10; i++) {
                pthread_rwlock_rdlock(&lock);
                #pragma omp critical
                entries++;
                pthread_rwlock_unlock(&lock);
            }
        }""", "-fopenmp", "-shared", "-fPIC", "-Wl,-z,now")
    script = f"import ctypes as c; exit(c.c_int.in_dll(c.CDLL('{library}'), 'entries').value != 10)"
    assert examine(stealbench, sys.executable, "-c", script)["exit_status"] == 0


def test_openmp_may_be_reached_by_a_jump_from_a_caller_without_it(stealbench):
    library = compiled(stealbench, """
        int entries;
        void meet(void) {
            #pragma omp barrier
        }
        void enter(void) {
            #pragma omp critical
            entries++;
        }""", "-O2", "-fopenmp", "-shared", "-fPIC")
    script = f"import ctypes; p = ctypes.CDLL('{library}'); p.meet(); p.enter(); p.enter()"
    assert examine(stealbench, sys.executable, "-c", script)["exit_status"] == 0


def test_a_signal_handler_may_post_from_a_stack_of_its_own(stealbench):
    """Between the handler's stack and the thread's lies memory that cannot be read."""
    program = compiled(stealbench, """
        #include <pthread.h>
        #include <semaphore.h>
        #include <signal.h>
        #include <sys/mman.h>
        enum { PART = 1 << 17 };
        sem_t posted;
        void post(int number) { sem_post(&posted); }
        void *interrupted(void *memory) {
            sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = PART}, 0);
            sigaction(SIGUSR1, &(struct sigaction){.sa_handler = post, .sa_flags = SA_ONSTACK}, 0);
            raise(SIGUSR1);
            return 0;
        }
        int main(void) {
            char *memory = mmap(0, 3 * PART, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
            mprotect(memory + PART, PART, PROT_NONE);
            pthread_t thread;
            pthread_attr_t attributes;
            pthread_attr_init(&attributes);
            pthread_attr_setstack(&attributes, memory + 2 * PART, PART);
            sem_init(&posted, 0, 0);
            return pthread_create(&thread, &attributes, interrupted, memory) || sem_wait(&posted);
        }""")
    assert examine(stealbench, program)["exit_status"] == 0


def test_a_cxx_thread_is_named_by_its_own_function(stealbench):
    program = compiled(stealbench, """
        #include <semaphore.h>
        #include <thread>
        sem_t never;
        timespec past;
        void encode() { while (sem_timedwait(&never, &past) == 0) {} }
        int main() { sem_init(&never, 0, 0); std::thread(encode).join(); }""",
                       "-xc++", compiler="g++")
    assert "encode()" in [each["function"] for each in examine(stealbench, program)["threads"]]


@two_cpus
def test_more_cpus_are_no_cure_for_threads_that_queue_for_a_lock(stealbench):
    """They are bound to one CPU, where they are often ready to run, and would gain nothing."""
    program = compiled(stealbench, """
        #include <pthread.h>
        pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
        void *work(void *unused) {
            for (int i = 0; i < 200; i++) {
                pthread_mutex_lock(&lock);
                for (clock_t start = clock(); clock() < start + 400;) {}
                pthread_mutex_unlock(&lock);
            }
            return unused;
        }
        int main(void) {
            pthread_t threads[4];
            for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, work, 0);
            for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
        }""")
    report = examine(stealbench, "taskset", "-c", str(CPUS[0]), program)
    assert [each["gain"] > 1.3 for each in report["causes"] if each["object"] == "lock"] == [True]


def test_a_very_short_run_has_no_cause(stealbench):
    report = examine(stealbench, "true")
    assert report["causes"] == [] or report["wall_ns"] >= 2e7


def test_waits_that_time_out_or_never_end_count_and_blame_the_holder(stealbench):
    program = compiled(stealbench, """
        #include <pthread.h>
        #include <semaphore.h>
        #include <unistd.h>
        pthread_mutex_t stuck = PTHREAD_MUTEX_INITIALIZER;
        sem_t gave_up;
        void *wait_twice(void *unused) {
            struct timespec until;
            clock_gettime(CLOCK_REALTIME, &until);
            pthread_mutex_timedlock(&stuck, &until);
            sem_post(&gave_up);
            pthread_mutex_lock(&stuck);
            return unused;
        }
        int main(void) {
            pthread_t thread;
            sem_init(&gave_up, 0, 0);
            pthread_mutex_lock(&stuck);
            pthread_create(&thread, 0, wait_twice, 0);
            sem_wait(&gave_up);
            return usleep(300000);
        }""")
    report = examine(stealbench, program)
    assert [(lock["acquires"], lock["contended"]) for lock in report["locks"]] == [(1, 2)]
    assert report["wait_ns"] == report["locks"][0]["wait_ns"] > 1e8
    cause = own_causes(report)[0]
    assert cause["object"] == "stuck" and cause["culprit"].startswith("main ")


def test_every_acquire_is_counted_with_its_site(stealbench):
    hottest, *others = examine(stealbench, built(stealbench, "hot_lock"), "4", "1000000")["locks"]
    assert (hottest["name"], hottest["acquires"]) == ("ledger_lock", 1000000)
    assert 0 < hottest["wait_p50_ns"] <= hottest["wait_p99_ns"] <= hottest["wait_max_ns"]
    assert 0 < hottest["hold_p50_ns"] <= hottest["hold_p99_ns"]
    frame = hottest["sites"][0]["frames"][0]
    assert (frame["function"], frame["line"]) == ("post_entry", line_of("hot_lock.c", "hot call"))
    assert [(each["acquires"], each["contended"]) for each in others] == [(500001, 0)] * 4


def test_cxx_wrappers_are_looked_through(stealbench):
    lock = examine(stealbench, built(stealbench, "hot_lock_cxx"))["locks"][0]
    assert lock["name"] == "shop::orders_lock"
    assert ("shop::place(long)", line_of("hot_lock.cc", "hot call")) in [
        (site["frames"][0]["function"], site["frames"][0]["line"]) for site in lock["sites"]]


def test_callers_of_one_wrapper_at_one_depth_are_told_apart(stealbench):
    program = compiled(stealbench, """
        #include <pthread.h>
        #include <unistd.h>
        pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
        void enter(void) { pthread_mutex_lock(&lock); }
        void quick(void) { enter(); pthread_mutex_unlock(&lock); }
        void slow(void) { enter(); usleep(20000); pthread_mutex_unlock(&lock); }
        void *both(void *unused) {
            for (int i = 0; i < 10; i++) { quick(); slow(); usleep(1000); }
            return unused;
        }
        int main(void) {
            pthread_t thread;
            pthread_create(&thread, 0, both, 0);
            while (pthread_tryjoin_np(thread, 0)) { quick(); usleep(500); }
        }""", "-O0")
    assert own_causes(examine(stealbench, program))[0]["culprit"].startswith("slow ")


@two_cpus
def test_the_text_opens_with_the_answer(stealbench):
    text = stealbench("contention", "--", built(stealbench, "planted"), "background").stdout
    assert re.match(r"The program used \d\.\d of \d+ CPUs", text)
    assert re.search(r"threads waited for index_lock while compact \(planted.c:\d+\) held it", text)
    assert re.search(r"^searcher( +[\d.]+ \w+){3}$", text, re.MULTILINE)


def test_a_server_that_is_stopped_is_ranked_by_idle_cpus(stealbench):
    script = f"{shlex.quote(built(stealbench, 'planted'))} harmless 200; touch ready; exec sleep 99"
    process = stealbench.start("contention", "--", "sh", "-c", script)
    wait_until((stealbench.folder / "ready").exists)
    process.send_signal(signal.SIGTERM)
    done = stealbench.finish(process)
    assert done.returncode == 0 and "left a CPU idle" in done.stdout
    assert "log_lock while logger" in done.stdout
    stealbench.wait_until_gone()


def test_a_static_program_is_watched_from_outside(stealbench):
    program = compiled(stealbench, """
        #include <sys/prctl.h>
        #include <time.h>
        int main(void) {
            prctl(PR_SET_NAME, "odd \\"\\xff\\n");
            while (clock() < CLOCKS_PER_SEC / 5) {}
        }""", "-static")
    report = examine(stealbench, program)
    assert "static" in report["waits_unseen"] and 0 < report["cpus_used"] <= 1.01
    [thread] = report["threads"]
    assert thread["name"] == 'odd "??' and thread["running_ns"] >= 2e8


def test_a_program_without_threads_is_no_error_unless_it_fails(stealbench):
    assert "does not matter" in stealbench("contention", "--", "sleep", "0.3").stdout
    assert "status 3" in stealbench("contention", "--", "sh", "-c", "exit 3", status=1).stderr


def test_threads_that_have_ended_are_merged(stealbench):
    program = compiled(stealbench, """
        #include <threads.h>
        int brief(void *unused) { return 7; }
        int main(void) {
            int result = 7;
            thrd_t thread;
            for (int i = 0; i < 9000 && result == 7; i++) {
                thrd_create(&thread, brief, 0);
                thrd_join(thread, &result);
            }
            return result != 7;
        }""")
    threads = examine(stealbench, program)["threads"]
    assert sum(each["count"] for each in threads if each["function"] == "brief") == 9000
    assert len(threads) < 8192


def test_a_full_ring_loses_events_and_never_holds_the_program_up(stealbench):
    program = compiled(stealbench, """
        #include <pthread.h>
        #include <signal.h>
        #include <unistd.h>
        pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
        _Atomic int has_entered;
        void *enter(void *unused) {
            has_entered = !pthread_mutex_lock(&lock);
            pause();
        }
        int main(void) {
            pthread_t thread;
            pthread_barrier_t alone;
            pthread_barrier_init(&alone, 0, 1);
            pthread_mutex_lock(&lock);
            pthread_create(&thread, 0, enter, 0);
            usleep(20000);
            kill(getppid(), SIGSTOP);
            for (int i = 0; i < 200000; i++)
                pthread_barrier_wait(&alone);
            pthread_mutex_unlock(&lock);
            while (!has_entered) {}
            kill(getppid(), SIGCONT);
            return usleep(300000);
        }""")
    report = examine(stealbench, program)
    assert 0 < report["events_lost"] < 400000 and report["exit_status"] == 0
    assert report["wait_ns"] < report["wall_ns"] - 3e8, "the end of a wait was lost"


def test_the_timeline_has_each_wait_with_its_waker(stealbench):
    planted = (built(stealbench, "planted"), "barrier", "20")
    examine(stealbench, *planted, options=("--timeline", "trace.json"))
    events = json.loads((stealbench.folder / "trace.json").read_text())["traceEvents"]
    names = {each["tid"]: each["args"]["name"] for each in events if each["ph"] == "M"}
    waits = [each for each in events if each["name"] == "step_end"]
    assert len(waits) == 20 and sum("woken_by" in each["args"] for each in waits) == 10
    assert {names[each["tid"]] for each in waits} == {"small_part", "large_part"}
    assert "cannot write" in stealbench("contention", "--timeline", "no/folder", "--", *planted,
                                        status=2).stderr
