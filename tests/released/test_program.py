"""A script that was written for the released program finds every name that it uses."""

import csv
import re


def commands(version):
    listed = version("--help").partition("Commands:\n")[2]
    return set(re.findall(r"^  ([a-z]+) ", listed, re.M))


def flags(version, command):
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", version(command, "--help")))


def workloads(version):
    return set(re.findall(r"^([\w-]+): ", version("list"), re.M))


def keys(version, workload):
    """Maps each key to its named values, which is an empty set if it takes a number."""
    found = {}
    for key, text in re.findall(r"^  (\w+)=(.*)$", version("list", workload), re.M):
        choices = re.search(r"\(([\w-]+(?:, [\w-]+)*)\)$", text)
        found[key] = set(choices[1].split(", ")) if choices else set()
    return found


def columns(version, workload):
    printed = version("run", workload, "--profile", "smoke", "--reps", "1", "--csv")
    return set(next(csv.reader(printed.splitlines())))


def test_commands_and_their_flags_remain(released, current):
    assert "study" in commands(released) and "--resume" in flags(released, "study")
    assert not commands(released) - commands(current)
    for command in commands(released):
        assert not flags(released, command) - flags(current, command), command


def test_workloads_keep_their_keys_and_values(released, current):
    assert "fifo" in keys(released, "fib")["order"]
    assert not workloads(released) - workloads(current)
    for workload in workloads(released):
        today = keys(current, workload)
        for key, values in keys(released, workload).items():
            assert key in today, f"{workload} has lost the key {key}"
            assert not values - today[key], f"values of {workload}'s key {key}"


def test_csv_columns_remain(released, current):
    assert "fib" in workloads(released)
    for workload in workloads(released):
        assert not columns(released, workload) - columns(current, workload), workload
