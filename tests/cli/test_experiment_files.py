"""What a user's own file can say, and that their text stays text."""

import pytest
from stealbench_report.plots import KINDS

PAIRED = """\
[experiment]
workload = lock
cs = 9us
duration = 1ms
[grid]
impl = mutex, pthread
threads = 1, 2
cell = cs=50ns think=0
cell = think=500 ns, CS=200ns
cell = cs=200ns
    think=0
cell = cs=0.05us think=0
expect = mutex beats pthread where cs=200ns think=0
"""


def test_cell_lines_pair_values_and_cross_with_lists(stealbench):
    stealbench(*stealbench.study_of(PAIRED, "--reps", "1"))
    (comparison,) = stealbench.plan()["experiments"][0]["comparisons"]
    cells = [{"cs": cs, "think": think, "threads": threads}
             for cs, think in [("50ns", "0"), ("200ns", "500ns"), ("200ns", "0")]
             for threads in "12"]
    assert comparison["cells"] == cells
    assert comparison["fixed"] == {"duration": "1ms"}
    assert comparison["expect"][0]["where"] == {"cs": "200ns", "think": "0"}
    rows = stealbench.rows()
    assert len(rows) == 6 * 3
    assert all(cells[int(row["cell"])].items() <= row.items() for row in rows)


@pytest.mark.parametrize("text", [
    PAIRED.replace(" ", "\u00a0"),
    PAIRED.replace("lock", '"lock" ; quoted').replace("1, 2", '"1, 2"'),
    PAIRED.replace("\n", "\r"),
], ids=["no-break spaces", "quotes", "carriage returns"])
def test_a_pasted_file_gives_the_same_plan(stealbench, text):
    plans = [stealbench(*stealbench.study_of(each, "--dry-run")).stdout for each in (PAIRED, text)]
    assert plans[0] == plans[1] and "cell: cs=200ns think=500ns" in plans[0]


def test_the_valid_plots_are_those_that_the_report_draws(stealbench):
    done = stealbench(*stealbench.study_of(PAIRED + "plot = pie"), status=2)
    assert set(done.stderr.partition("valid: ")[2].strip().split(", ")) == set(KINDS)


def test_experiments_cannot_share_their_side_files(stealbench):
    for name in ("a b.ini", "a_b.ini"):
        (stealbench.folder / name).write_text(PAIRED)
    assert "underscores" in stealbench("study", "a b.ini", "a_b.ini", status=2).stderr


def test_hostile_text_stays_text(stealbench):
    title = '=HYPERLINK("x") <script>a|b</script> \\ "q" \'r\' %s%n \x1b[0m\t\u2028.'
    name, section, label = 'a "b",#c', '<b>,"x"|\\', '"<i>,|'
    (stealbench.folder / f"{name}.ini").write_text(
        f"[experiment]\ntitle = {title}\n[{section}]\nclaim = {title}\nworkload = lock\n"
        f"duration = 1ms\narm = {label}: impl=mutex\n", encoding="utf-8")
    arguments = ("study", f"{name}.ini", "--reps", "1", "--out", "out", "--no-report")
    stealbench(*arguments)
    (experiment,) = stealbench.plan()["experiments"]
    assert experiment["title"] == experiment["comparisons"][0]["claim"] == title
    assert [(row["experiment"], row["comparison"], row["arm"])
            for row in stealbench.rows(name)] == [(name, section, label)] * 2


ADVISED = """\
[experiment]
workload = lock
duration = 1ms
impl = mutex, pthread
decides = Lock: #1; short
ours = Mutex
expect = mutex at least 1
tests = Ours is faster
expect = mutex beats peers
"""


def test_advice_decisions_and_peers_reach_the_plan(stealbench):
    stealbench(*stealbench.study_of(ADVISED, "--reps", "1"))
    (comparison,) = stealbench.plan()["experiments"][0]["comparisons"]
    assert (comparison["decides"], comparison["ours"]) == ("Lock: #1; short", ["mutex"])
    assert [(line["tests"], line["other"]) for line in comparison["expect"]] == [
        ("", None), ("Ours is faster", "peers")]


@pytest.mark.parametrize("old, new, message", [
    ("Mutex", "mutx", ":6: unknown arm 'mutx'"),
    ("ours = Mutex", "", ":9: 'peers' needs a line 'ours = ARM'"),
    ("Mutex", "mutex, pthread", ":6: ours names every arm"),
    ("expect = mutex beats peers", "", ":8: tests needs an expect line below it"),
    ("expect = mutex at least 1", "tests = Nothing", ":7: tests needs an expect line below it"),
])
def test_advice_and_peers_that_lead_nowhere_are_refused(stealbench, old, new, message):
    assert message in stealbench(*stealbench.study_of(ADVISED.replace(old, new)), status=2).stderr


def test_terms_reach_the_plan(stealbench):
    text = ADVISED + "Term = mutex : ours: lock #1; fast\nterm = pthread: glibc's\n"
    stealbench(*stealbench.study_of(text, "--reps", "1"))
    assert stealbench.plan()["experiments"][0]["terms"] == {"mutex": "ours: lock #1; fast",
                                                            "pthread": "glibc's"}
    refused = stealbench(*stealbench.study_of(text + "term = mutex: again"), status=2)
    assert ":12: the term 'mutex' is explained twice" in refused.stderr


def test_requirements_margins_and_bounds_on_all_arms_reach_the_plan(stealbench):
    text = ADVISED + ("Require = P99_ns at most 50 us\nrequire = jain: at least 0.9\n"
                      "margin = 7.5 %\nexpect = max_ns: ALL at most 1s\n")
    stealbench(*stealbench.study_of(text, "--reps", "1"))
    (comparison,) = stealbench.plan()["experiments"][0]["comparisons"]
    assert [(line["metric"], line["relation"], line["bound"])
            for line in comparison["require"]] == [("p99_ns", "at most", 50000),
                                                   ("jain", "at least", 0.9)]
    assert (comparison["margin"], comparison["expect"][-1]["arm"]) == (0.075, "all")


@pytest.mark.parametrize("line, message", [
    ("margin = 0.03", "takes a percentage"),
    ("margin = -3%", "margin"),
    ("require = p99_ns < 50us", "METRIC at most N"),
    ("require = p98_ns at most 50us", "did you mean 'p99_ns'"),
    ("require = jain at least 5us", "'5us'"),
    ("term = mutex", "expected term = word: meaning"),
    ("expect = all beats pthread", "unknown arm 'all'"),
])
def test_bad_criteria_are_refused_with_their_line(stealbench, line, message):
    stderr = stealbench(*stealbench.study_of(ADVISED + line), status=2).stderr
    assert "mine.ini:10: " in stderr and message in stderr


def test_arms_of_one_configuration_are_pointed_out_before_anything_runs(stealbench):
    text = "workload = lock\nimpl = mutex, pthread\nwait = park, spin\n" \
           "baseline = impl=mutex wait=park\n"
    stderr = stealbench(*stealbench.study_of(text, "--dry-run")).stderr
    assert "pthread/park and pthread/spin are the same configuration" in stderr
    assert "mutex" not in stderr
