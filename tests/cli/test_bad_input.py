"""Bad input is status 2 and a message that names the culprit, before anything is created."""

import pytest

HUNDRED = ",".join(f"{n}ns" for n in range(100, 200))
GOOD = "[experiment]\nworkload = lock\nimpl = fair, barging\ncs = 1us, 2us\n"


@pytest.mark.parametrize("command, words", [
    ("stdy", ["'stdy'", "did you mean 'study'"]),
    ("run", ["workload"]),
    ("run lokc", ["'lokc'", "did you mean 'lock'"]),
    ("run lock thraeds=2", ["'thraeds'", "did you mean 'threads'"]),
    ("run lock reps=2", ["'reps'", "option --reps"]),
    ("run lock --threads 2", ["write threads=VALUE without dashes"]),
    ("run lock --shard 1/2", ["--shard is an option of study"]),
    ("run lock threads=1, 2", ["without spaces", "'2'"]),
    ("run spin-park", ["is an experiment", "stealbench study"]),
    ("run mine.ini", ["is an experiment", "stealbench study"]),
    ("list spin-park", ["is an experiment"]),
    ("study fib", ["is a workload", "stealbench run"]),
    ("study spin-park threads=2", ["'threads=2'", "experiment file"]),
    ("study spin-park --threads=2", ["threads=VALUE in an experiment file"]),
    ("run lock threads", ["key=value", "'threads'"]),
    ("run lock threads=", ["threads has no value"]),
    ("run lock threads=1e6", ["'1e6'", "1 to 4096"]),
    ("run lock threads=1 THREADS=2", ["'threads' is set twice"]),
    ("run lock impl=fair,fare", ["'fare'", "barging"]),
    ("run lock cs=5", ["'5'", "unit"]),
    ("run lock --reps 0", ["--reps", "'0'"]),
    ("run lock --reps", ["--reps needs a value"]),
    ("run lock --out --csv", ["--out needs a value"]),
    ("run lock --csv=1", ["--csv takes no value"]),
    ("run lock --timeout 30", ["--timeout", "unit"]),
    ("run lock --events cyclse", ["'cyclse'"]),
    ("run lock -xy", ["'-xy'"]),
    (f"run lock cs={HUNDRED} think={HUNDRED} --reps 1000 --out x", ["limit is 1000000"]),
    ("study spin-prak", ["did you mean 'spin-park'"]),
    ("study spin-park spin-park", ["two experiments"]),
    ("study --resume", ["--resume needs --out"]),
    ("study missing.ini", ["missing.ini", "No such file"]),
    ("study /dev/zero", ["larger than"]),
    ("study --profile quik", ["did you mean 'quick'"]),
    ("study --proflie smoke", ["did you mean '--profile'"]),
    ("study --out /dev/null/run", ["/dev/null/run"]),
    ("list lokc", ["did you mean 'lock'"]),
], ids=lambda value: value[:30] if isinstance(value, str) else "")
def test_command_line(stealbench, command, words):
    done = stealbench(*command.split(), status=2)
    assert all(word in done.stderr for word in words), done.stderr
    assert done.stdout == ""
    assert list(stealbench.folder.iterdir()) == []


@pytest.mark.parametrize("line, words", [
    ("thraeds = 2", "did you mean 'threads'"),
    ("basline = impl=fair", "did you mean 'baseline'"),
    ("wait.full = prak", "did you mean 'park'"),
    ("wait.ful = park", "did you mean 'full'"),
    ("CS = 3us", "set twice (first at mine.ini:4)"),
    ("[Experiment]", "appears twice"),
    ("[open", "expected [name]"),
    ("[=1+1]", "formula"),
    ("threads 2", "expected name = value"),
    ("threads = 1,000", "commas separate values"),
    ("reps = 1e9", "1 to 10000"),
    ("baseline = impl=clh", "impl=clh is not measured"),
    ("baseline = wait=park", "no line lists its values"),
    ("baseline = fair", "key=value"),
    ("arm = a: thinks=0", "did you mean 'think'"),
    ("arm = threads=1", "label"),
    ("cell = thinks=0", "did you mean 'think'"),
    ("cell = think=5", "unit"),
    ("cell =", "key=value"),
    ("cell = cs=3us think=0", "cs is set here and at mine.ini:4"),
    ("metric = ops_per_sec", "did you mean 'ops_per_s'"),
    ("show = jain, prks", "did you mean 'parks'"),
    ("plot = dots, line", "did you mean 'lines'"),
    ("metric = p99", "did you mean 'p99_ns'"),
    ("seed = 3", "option --seed"),
    ("better = more", "lower, higher"),
    ("expect = fair beets barging", "did you mean 'beats'"),
    ("expect = fair beats bargin", "did you mean 'barging'"),
    ("expect = fair beats fair", "with itself"),
    ("expect = fair matches barging", "within"),
    ("expect = jian: fair at least 0.9", "did you mean 'jain'"),
    ("expect = fair beats barging where cs=3us", "cs=3us is not measured"),
    ("expect = fair beats barging where sc=1us", "did you mean 'cs'"),
    ("expect = fair gains more with cs=1us than cs=2us", "is the baseline"),
    ("think = " + "1ns," * 5000, "limit is 4096"),
    ("title = " + "x" * 70000, "longer than"),
    ("think = 5\udcb5s", "not UTF-8"),
], ids=lambda value: ascii(value[:30]))
def test_experiment_file(stealbench, line, words):
    text = (GOOD + line + "\n").encode(errors="surrogateescape")
    done = stealbench(*stealbench.study_of(text), status=2)
    assert "mine.ini:5: " in done.stderr and words in done.stderr, done.stderr
    assert not stealbench.out.exists()


@pytest.mark.parametrize("text, words", [
    (GOOD.encode("utf-16"), "UTF-16"),
    ("", "no workload"),
    ("workload = fib, sort", "mine.ini:1: workload takes one name"),
    ("worklaod = lock", "did you mean 'workload'"),
    ("[experiment]\nthraeds = 1\n[a]\nworkload = lock", "mine.ini:2: unknown key"),
    (GOOD + "cell = think=0\ncell = threads=2", "mine.ini:6: every cell must set the same keys"),
    (GOOD + "baseline = impl=fair\n[a]\ncell = impl=fair", "mine.ini:7: impl makes the arms"),
    (GOOD + "[a]\ncell = cs=0 think=0\ncell = cs=1us think=1us\n"
     "expect = fair beats barging where cs=0 think=1us", "mine.ini:8: no cell has all"),
    (GOOD + f"reps = 1000\nthink = {HUNDRED}\n[a]\n[b]\n[c]", "mine.ini:8: with [b] the plan has"),
    (GOOD + "profiles = full", "no comparison for the profile quick"),
])
def test_whole_file(stealbench, text, words):
    assert words in stealbench(*stealbench.study_of(text), status=2).stderr
    assert not stealbench.out.exists()


def test_a_file_named_without_its_extension_is_suggested(stealbench):
    stealbench.study_of(GOOD)
    assert "did you mean 'mine.ini'" in stealbench("study", "mine", status=2).stderr


@pytest.mark.parametrize("name", ["study.json", "mine.csv", "REPORT.md"])
def test_an_earlier_run_is_left_alone(stealbench, name):
    stealbench.out.mkdir()
    (stealbench.out / name).write_text("precious")
    assert "'out' already holds a run" in stealbench(*stealbench.study_of(GOOD), status=2).stderr
    assert [path.read_text() for path in stealbench.out.iterdir()] == ["precious"]
