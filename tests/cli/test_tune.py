"""`tune`. Most programs here print their own figure, so the outcome is the same on any machine."""

import os
import shlex
import signal
import subprocess

import pytest
from conftest import wait_until

ONLY_ENV = ("lock=native", "placement=none")
BY_PRINTED = ("--metric", "p99_ns", "p99_pattern=p99 ([0-9]+)", "--budget", "0")

# Sets n to the number of earlier runs with the same value of B.
COUNT = 'n=0; [ -e "runs$B" ] && read n < "runs$B"; echo $((n + 1)) > "runs$B"; '


def tune(stealbench, script, *keys, status=0):
    return stealbench("tune", *keys, *BY_PRINTED, "--", "sh", "-c", script, status=status).stdout


def advice(text):
    """The keys of the line that adopts the winner, or None."""
    words = shlex.split(text.splitlines()[-1]) if "To adopt it" in text else None
    assert (words is None) == ("Leave it as it is" in text), text
    return words and words[2:words.index("--")]


def test_the_faster_is_adopted_and_the_wrong_and_the_failed_drop_out(stealbench):
    program = ["sh", "-c", 'echo "$OUT"; sleep "${NAP:-0.04}"; exit "${STATUS:-0}"']
    settings = "env=none,NAP=0,NAP=0 OUT=other,NAP=0 STATUS=1,NAP=100"
    text = stealbench("tune", *ONLY_ENV, settings, "output=same", "--budget", "0", "--",
                      *program).stdout
    assert "the output differs" in text and "status 1" in text and "stopped after" in text
    assert "Why: it waits less" in text
    assert shlex.split(text.splitlines()[-1]) == ["stealbench", "exec", "env=NAP=0", "--", *program]
    stealbench.wait_until_gone()


def test_a_program_that_is_best_as_it_is_is_left(stealbench):
    text = tune(stealbench, "echo p99 $((10 + B))", "placement=none", "env=none,B=5")
    assert "No other lock was tried" in text and advice(text) is None


@pytest.mark.parametrize("with_b", [
    "n < 6 ? 1 : 120",  # lucky only in the search
    "n % 40 == 39 ? 2000 : 40",
])
def test_a_setting_that_is_worse_on_average_is_not_adopted(stealbench, with_b):
    text = tune(stealbench, COUNT + f"echo p99 $((B ? ({with_b}) : 60))", *ONLY_ENV, "env=none,B=1")
    assert "A closer look at env=B=1" in text and advice(text) is None


def test_changes_that_each_pay_are_combined_and_less_cpu_time_is_explained(stealbench):
    spin = "i=0; while [ $((i += 1)) -lt $((({threads} - 1) * 4000)) ]; do :; done; "
    text = tune(stealbench, spin + "echo p99 $((({threads} == 1 ? 10 : 30) + (B ? 0 : 10)))",
                *ONLY_ENV, "threads=2,1", "env=none,B=1")
    assert advice(text) == ["threads=1", "env=B=1"] and "false sharing" in text


def test_a_change_that_only_looked_good_in_the_search_is_not_advised(stealbench):
    script = COUNT + "echo p99 $(({threads} == 1 ? (B && n < 12 ? 9 : 10) : B ? 30 : 40))"
    text = tune(stealbench, script, *ONLY_ENV, "threads=2,1", "env=none,B=1")
    assert advice(text) == ["threads=1"]


def test_a_placement_that_adds_nothing_is_not_advised_and_less_work_is_suspected(stealbench):
    script = COUNT + "echo p99 $(({threads} == 2 ? 20 : $(nproc) == 1 && n < 19 ? 9 : 10))"
    text = tune(stealbench, script, "lock=native", "threads=2,1")
    assert advice(text) == ["threads=1"]
    assert "perhaps all of this gain is only less work" in " ".join(text.split())


def compile_c(stealbench, source, *flags):
    subprocess.run(["cc", *flags, "-xc", "-", "-o", "program"], input=source.encode(),
                   cwd=stealbench.folder, check=True, timeout=60)


def test_an_openmp_program_gets_its_variables_and_no_fair_lock(stealbench):
    compile_c(stealbench, """
        #include <omp.h>
        #include <pthread.h>
        #include <stdio.h>
        pthread_mutex_t lock;
        int main(void) {
            pthread_mutex_lock(&lock);
            return printf("p99 %d", omp_get_max_threads() == 97 ? 1 : 2) < 0;
        }""", "-fopenmp")
    text = tune(stealbench, "./program", "placement=none", "threads=cpus,97")
    assert advice(text) == ["env=OMP_NUM_THREADS=97"] and "OMP_WAIT_POLICY=passive" in text
    assert "lock=mutex" in text and "lock=fair" not in text and "less work" not in text
    assert "OMP_" not in tune(stealbench, "echo p99 1", *ONLY_ENV)


def test_a_static_program_is_tuned_in_other_ways(stealbench):
    compile_c(stealbench, '#include <stdio.h>\nint main(void) { puts("p99 1"); }', "-static")
    text = stealbench("tune", *BY_PRINTED, "--", "./program").stdout
    assert "No other lock was tried" in text and "statically linked" in text


def test_a_note_is_passed_on(stealbench):
    text = tune(stealbench, '[ "$B" ] && sleep 100 & [ "$B" ] || wait; echo p99 1', *ONLY_ENV,
                "env=none,B=1")
    assert "left processes behind, which were killed (env=B=1)" in text


@pytest.mark.parametrize("figure", ["B ? 0 : 5", "B ? 5 : 0", "0"])
def test_zero_gives_no_ratio(stealbench, figure):
    text = tune(stealbench, f"echo p99 $(({figure}))", *ONLY_ENV, "env=none,B=1")
    [row] = [line for line in text.splitlines() if "env=B=1" in line]
    assert row.endswith(" -") and "zero gives no ratio" in text and advice(text) is None


def test_after_a_failed_run_it_shows_what_it_has(stealbench):
    script = COUNT + "echo p99 $((B ? 5 : 10)); exit $((!B && n == 10))"
    text = tune(stealbench, script, *ONLY_ENV, "env=none,B=1", status=1)
    assert "2.00x" in text and "A closer look" in text and "To adopt" not in text


def test_after_an_interrupt_it_shows_what_it_has(stealbench):
    script = COUNT + "echo p99 $((B ? 5 : 10)); [ $n -lt 4 ] || { touch stuck; sleep 100; }"
    process = stealbench.start("tune", *ONLY_ENV, "env=none,B=1", *BY_PRINTED, "--", "sh", "-c",
                               script)
    wait_until((stealbench.folder / "stuck").exists)
    os.kill(process.pid, signal.SIGINT)
    done = stealbench.finish(process)
    assert done.returncode == -signal.SIGINT
    assert "2.00x" in done.stdout and "To adopt" not in done.stdout
    stealbench.wait_until_gone()


def test_a_program_that_fails_or_is_too_slow_is_not_tuned(stealbench):
    assert "status 4" in stealbench("tune", "--", "sh", "-c", "exit 4", status=1).stderr
    assert "--budget" in stealbench("tune", "--budget", "300ms", "--", "sleep", "0.1",
                                    status=1).stderr
    assert "a server needs load=" in stealbench("tune", "--budget", "10ms", "--", "sleep", "999",
                                                status=1).stderr


@pytest.mark.parametrize("arguments, complaint", [
    (["lock=mutx"], "mutex"),
    (["--metric", "p98"], "--metric"),
    (["--metric", "p99_ns"], "p99_pattern"),
    (["threads=1", "threads=2"], "twice"),
])
def test_bad_input_is_named(stealbench, arguments, complaint):
    assert complaint in stealbench("tune", *arguments, "--", "true", status=2).stderr
