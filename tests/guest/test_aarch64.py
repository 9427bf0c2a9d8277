"""Placement and counters under a real PMU driver. aarch64-steps.sh runs the commands.

QEMU's instruction count is one for all CPUs, so exact counts need a single busy thread.
"""

import json
import re

import pytest

import machines


@pytest.fixture(scope="module")
def steps():
    return machines.boot(machines.aarch64(), "aarch64-steps.sh")


def counts_the_loop(row, column="instructions"):
    return int(row[column]) == pytest.approx(int(row["ops"]), rel=0.02)


def remark_on(row, column):
    """What the note says about a column."""
    remarks = re.findall(r"(?:^|; )([^;]+?): ([^;]+)", row["note"])
    return next((remark for columns, remark in remarks if column in columns.split()), None)


def test_smt_rows_run_on_the_cpus_that_the_kernel_calls_siblings(steps):
    assert steps["siblings"].stdout.split() == ["0-1", "0-1", "2-3", "2-3"]
    rows = steps["smt"].ok_rows("smt")
    assert {(row["comparison"], row["arm"], row["cpus"]) for row in rows} == {
        ("kinds", "one-thread", "0"), ("kinds", "siblings", "0,1"), ("kinds", "two-cores", "0,2"),
        *(("waiting", arm, "0,1") for arm in ("spin", "pause", "yield", "park"))}


def test_a_core_with_one_allowed_cpu_has_no_siblings(steps):
    assert {row["placement"]: row["cpus"] for row in steps["taskset"].ok_rows()} == \
        {"cores": "1,2", "siblings": "2,3"}


def test_cycles_and_instructions_reach_the_csv_and_missing_events_stay_empty(steps):
    for row in steps["smt"].ok_rows("smt"):
        assert min(int(row["cycles"]), int(row["instructions"])) > int(row["ops"])
        assert row["counter_scope"] == "all"
        assert row["cache_misses"] == ""
        assert remark_on(row, "cache_misses") == "not on this machine"


@pytest.mark.parametrize("on, threads", [
    ("main", ""), ("worker", "1"), ("spare", "2"), ("thread", "")])
def test_a_known_loop_is_counted_whichever_thread_runs_it(steps, on, threads):
    row, = [row for row in steps["loop"].ok_rows() if row["on"] == on]
    assert row["ops"] == "40000000" and row["peak_threads"] == threads
    assert counts_the_loop(row) and remark_on(row, "instructions") is None


def test_modifiers_and_raw_names_count_what_they_say(steps):
    row, = steps["modes"].ok_rows()
    assert counts_the_loop(row, "INST_RETIRED:u") and counts_the_loop(row, "r08")
    assert 0 < int(row["INST_RETIRED:k"]) < 0.02 * int(row["ops"])


def asked_events(row):
    columns = [column for column in row if re.search("INST_RETIRED|CPU_CYCLES", column)]
    assert len(columns) == 10
    return ["cycles", "instructions", *columns]


def test_multiplexed_events_are_scaled_and_flagged(steps):
    """Unscaled, each would read about 7/12. Under -icount a cycle is an instruction."""
    row, = steps["multiplexed"].ok_rows()
    assert [event for event in asked_events(row) if not counts_the_loop(row, event)] == []
    assert remark_on(row, "instructions") == "multiplexed and scaled"


def test_an_event_that_never_got_its_turn_is_empty(steps):
    rows = steps["starved"].ok_rows()
    assert any("never got a counter" in row["note"] for row in rows)
    for row in rows:
        cells = [row[event] for event in asked_events(row)]
        assert "0" not in cells
        assert ("" in cells) == ("never got a counter" in row["note"])


def test_an_event_that_opens_and_stays_zero_is_no_measurement(steps):
    row, = steps["zero"].ok_rows()
    assert row["L1D_CACHE_REFILL"] == ""
    assert remark_on(row, "L1D_CACHE_REFILL") == "opened but stayed 0"


def test_a_program_is_counted_unless_it_is_unreadable(steps):
    """Under -icount an instruction takes a nanosecond."""
    row, = steps["program"].ok_rows()
    assert int(row["instructions"]) == pytest.approx(int(row["cpu_ns"]), rel=0.2)
    assert remark_on(row, "instructions") is None
    row, = steps["unreadable"].ok_rows()
    assert row["instructions"] == ""
    assert remark_on(row, "instructions").startswith("missed most of the program")


def unprivileged(steps, level):
    step = steps[f"paranoid-{level}"]
    row, = step.ok_rows("run")
    assert ("sysctl kernel.perf_event_paranoid=1" in step.stderr) == (level > 1)
    return row, json.loads(step.text("run/machine.json"))["counters"]


def test_a_user_at_paranoid_1_counts_the_kernel_too(steps):
    row, counters = unprivileged(steps, 1)
    assert row["counter_scope"] == counters["scope"] == "all"
    assert counts_the_loop(row) and int(row["INST_RETIRED:k"]) > 0


def test_a_user_at_paranoid_2_counts_user_mode_and_is_told_so(steps):
    row, counters = unprivileged(steps, 2)
    assert row["counter_scope"] == counters["scope"] == "user"
    assert counts_the_loop(row)
    assert "user mode only: kernel.perf_event_paranoid is 2" in row["note"]
    assert row["INST_RETIRED:k"] == ""
    assert remark_on(row, "INST_RETIRED:k") == "forbidden by kernel.perf_event_paranoid"
    assert remark_on(row, "cache_misses") == "not on this machine"


def test_a_user_at_paranoid_3_gets_times_and_the_reason_for_no_counts(steps):
    row, counters = unprivileged(steps, 3)
    assert row["cycles"] == row["instructions"] == row["counter_scope"] == ""
    assert remark_on(row, "counters") == "forbidden by kernel.perf_event_paranoid"
    assert not counters["available"] and "perf_event_paranoid" in counters["reason"]
    assert int(row["wall_ns"]) > 0 and row["ctx_voluntary"] != ""


def test_doctor_finds_the_cpu_the_emulator_and_the_events_that_count(steps):
    machine = json.loads(steps["doctor"].stdout)
    assert machine["cpu_model"] == "Arm implementer 0x41, part 0xd07"
    assert (machine["cores"], machine["cpus"], machine["emulated"]) == (2, 4, True)
    events = machine["counters"]["events"]
    assert events["cycles"] == events["instructions"] == "counts"
    assert events["cache_misses"] == "not on this machine"
    assert "stayed 0" in events["L1D_CACHE_REFILL"]
    assert machine["counters"]["meanings"]["l2_misses"] == "r17"
    assert "stayed 0" in events["l2_misses"]


@pytest.mark.parametrize("level", [1, 2, 3])
def test_doctor_gives_a_user_the_command_that_frees_the_counters(steps, level):
    said = steps[f"doctor-{level}"].stdout
    assert re.search(r"scope +(\w+)", said)[1] == {1: "all", 2: "user", 3: "none"}[level]
    assert ("sysctl kernel.perf_event_paranoid=1" in said) == (level > 1)


def tables_of(report):
    """Each table as rows of cells by heading."""
    for text in re.findall(r"(?:^\|.*\n)+", report, re.MULTILINE):
        header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]]
                            for line in text.splitlines())
        yield [dict(zip(header, row)) for row in rows]


def test_the_report_has_smt_and_counter_figures_and_says_that_they_are_emulated(steps):
    step = steps["smt"]
    report = step.report()
    assert "emulated" in report.splitlines()[0]
    assert re.search(r"<h1.*emulated", step.text("run/report.html"))
    assert "not measured" not in report and "not enough data" not in report
    rows = [row for table in tables_of(report) for row in table if "alternative" in row]
    assert {row["alternative"] for row in rows} == {row["arm"] for row in step.rows("smt")}
    for row in rows:
        cycles, = [cell for heading, cell in row.items() if heading.startswith("cycles per")]
        assert float(cycles.split()[0]) > 0
        # Several threads are busy, so the counts are not exact: the report must follow the CSV.
        counted = [int(trial["instructions"]) / int(trial["cycles"])
                   for trial in step.rows("smt") if trial["arm"] == row["alternative"]]
        assert 0.99 * min(counted) <= float(row["IPC"]) <= 1.01 * max(counted)
    plots = re.findall(r"\]\(\.\./(plots/.+)\)", report)
    assert len(plots) == len({row["comparison"] for row in step.rows("smt")})
    assert all((step.run / plot).exists() for plot in plots)


def test_a_kernel_without_the_smt_switch_is_refused(steps):
    step = steps["no-switch"]
    assert step.status == 2 and "no on/off switch for SMT" in step.stderr
