"""A script that was written for the released program finds every name that it uses."""

import csv
import re

import pytest

from tools import HERE, stealbench


def released(kind):
    """Maps each subject of that kind in names.txt to its names."""
    text = (HERE / "names.txt").read_text().replace("\n ", " ")
    return {subject: set(names.split())
            for subject, names in re.findall(rf"^{kind} (\S+):(.*)$", text, re.M)}


def words(text):
    return set(re.findall(r"[\w-]+", text))


@pytest.mark.parametrize("command", released("flags"))
def test_a_command_keeps_its_flags(command):
    assert not released("flags")[command] - words(stealbench(command, "--help"))


@pytest.mark.parametrize("workload", released("keys"))
def test_a_workload_keeps_its_keys_values_and_columns(workload):
    keys = released("keys")[workload]
    assert not words(" ".join(keys)) - words(stealbench("list", workload))
    program = ("--", "true") if workload == "command" else ()
    printed = stealbench("run", workload, "--profile", "smoke", "--reps", "1", "--csv", *program)
    columns = released("columns")["all"] | released("columns")[workload]
    assert not columns - set(next(csv.reader(printed.splitlines())))
