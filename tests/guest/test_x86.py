"""--toggle-smt against a real kernel's switch. x86-steps.sh runs the commands."""

import json
import signal

import pytest

import machines

ON, OFF = "on 0-3", "off 0,2"  # smt/control, and the CPUs that are online


@pytest.fixture(scope="module")
def steps():
    return machines.boot(machines.x86(), "x86-steps.sh")


def times_switched_off(step):
    return step.text("log").count("CPU 1 is now offline")


def test_every_step_leaves_the_setting_as_it_found_it(steps):
    assert {name: step.text("after") for name, step in steps.items()} == \
        {name: step.text("before") for name, step in steps.items()}


def test_the_option_adds_arms_that_switch_smt_off_for_their_own_trials(steps):
    step = steps["toggled"]
    rows = [row for row in step.ok_rows("smt") if row["comparison"] == "switched-off"]
    assert {(row["arm"], row["placement"], row["cpus"]) for row in rows} == {
        ("siblings-idle", "cores", "0,2"),
        ("siblings-busy", "siblings", "0,1,2,3"),
        ("smt-off", "smt-off", "0,2")}
    assert times_switched_off(step) == sum(row["arm"] == "smt-off" for row in rows) == 4
    assert "cpuinfo" not in step.stderr
    command = json.loads(step.text("run/study.json"))["experiments"][0]["command"]
    assert command.startswith("stealbench study smt --toggle-smt --profile smoke")


def test_the_report_tells_smt_off_from_siblings_idle(steps):
    report = steps["toggled"].report()
    assert "emulated" in report.splitlines()[0]
    section = report[report.rindex("Switching SMT off in the kernel"):]
    for arm in ("smt-off", "siblings-idle", "siblings-busy"):
        assert f"| {arm}" in section


def test_without_the_option_nothing_is_switched(steps):
    assert "smt-off" not in {row["placement"] for row in steps["plain"].ok_rows("smt")}
    assert times_switched_off(steps["plain"]) == 0


def test_a_dry_run_shows_the_arms_without_root(steps):
    step = steps["dry-run"]
    assert step.status == 0 and "smt-off" in step.stdout
    assert times_switched_off(step) == 0


@pytest.mark.parametrize("name, reason", [
    ("unasked", "needs --toggle-smt"),
    ("unprivileged", "needs root"),
    ("no-siblings", "no core has two allowed hardware threads"),
    ("from-off-misspelt", "did you mean 'smt'"),
    ("from-off-misspelt-key", "did you mean 'turns'"),
    ("read-only", "Read-only file system"),
    ("old-cpusets", "cgroup v1 cpusets"),
    ("forced-off", "forced off")])
def test_a_refusal_names_its_cause_and_changes_nothing(steps, name, reason):
    step = steps[name]
    assert step.status == 2 and reason in step.stderr
    assert times_switched_off(step) == 0 and not step.run.exists()


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP"])
def test_a_request_to_stop_restores_smt_before_the_program_ends(steps, name):
    step = steps[name]
    assert (step.text("during"), step.text("at-exit")) == (OFF, ON)
    assert step.status == 128 + signal.Signals[f"SIG{name}"]
    assert json.loads(step.text("run/study.json"))["state"] == "interrupted"


@pytest.mark.parametrize("name, during, after", [("KILL", OFF, ON), ("from-off-KILL", ON, OFF)])
def test_the_restorer_restores_it_after_a_kill_of_the_whole_group(steps, name, during, after):
    step = steps[name]
    assert step.status == 128 + signal.SIGKILL
    assert (step.text("during"), step.text("after")) == (during, after)


@pytest.mark.parametrize("name, cause", [
    ("timeout", "killed at the timeout"), ("disk-full", "No space left")])
def test_an_error_restores_it(steps, name, cause):
    step = steps[name]
    assert step.status == 1 and cause in step.stderr
    assert times_switched_off(step) > 0 and step.text("after") == ON


def test_a_second_study_cannot_take_the_switch(steps):
    assert "another stealbench" in steps["second"].text("second-stderr")


def test_a_machine_with_smt_off_gets_it_on_for_the_study_only(steps):
    step = steps["from-off"]
    assert {row["arm"] for row in step.ok_rows("short")} == {"cores", "smt-off"}
    assert json.loads(step.text("run/machine.json"))["smt"] is True
    assert step.text("after") == OFF
    assert times_switched_off(step) > 0 and steps["from-off-named-cpus"].ok_rows("short")


def test_a_dry_run_with_smt_off_plans_as_with_it_on(steps):
    step = steps["from-off-dry-run"]
    head, plan = step.stdout.split("\n", 1)
    assert step.status == 0 and "cores=2 cpus=4" in head and "switching SMT on" in head
    assert plan == steps["dry-run"].stdout.split("\n", 1)[1]
    assert times_switched_off(step) == 0


def test_a_cpu_that_was_offline_stays_so(steps):
    step = steps["cpu-offline"]
    assert step.ok_rows("short") and times_switched_off(step) == 1
    assert step.text("after") == "on 0-2"


def test_an_arm_whose_cpu_goes_offline_is_skipped(steps):
    row, = [row for row in steps["lost-cpu"].rows("short") if row["arm"] == "smt-off"]
    assert row["status"] == "skipped" and "CPU 1 goes offline" in row["note"]
