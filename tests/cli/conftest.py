"""End-to-end tests of the program that the environment variable STEALBENCH names."""

import contextlib
import csv
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

PATIENCE = 120


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)
    return result


class Program:
    """Runs stealbench in an empty folder of its own. Studies write to `out` there."""

    def __init__(self, folder):
        self.path = os.path.abspath(os.environ["STEALBENCH"])
        self.folder = folder
        self.out = folder / "out"
        self.started = []

    def start(self, *arguments, env=None, prepare=None):
        def in_child():
            # A shell's background jobs inherit an ignored SIGINT.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            if prepare:
                prepare()

        process = subprocess.Popen(
            [self.path, *arguments], cwd=self.folder, env={**os.environ, **(env or {})},
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8", preexec_fn=in_child,
        )
        self.started.append(process)
        return process

    def finish(self, process):
        out, err = process.communicate(timeout=PATIENCE)
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def __call__(self, *arguments, status=0, **options):
        done = self.finish(self.start(*arguments, **options))
        assert done.returncode == status, done.stderr
        return done

    def study_of(self, text, *options):
        """Saves an experiment file, and returns the arguments that measure it."""
        (self.folder / "mine.ini").write_bytes(text.encode() if isinstance(text, str) else text)
        return ("study", "mine.ini", "--out", "out", "--no-report", *options)

    def rows(self, experiment="mine"):
        with open(self.out / f"{experiment}.csv", newline="", encoding="utf-8") as file:
            header, *records = csv.reader(file, strict=True)
        assert len(set(header)) == len(header)
        assert all(len(record) == len(header) for record in records)
        return [dict(zip(header, record)) for record in records]

    def plan(self):
        return json.loads((self.out / "study.json").read_text(encoding="utf-8"))

    def processes(self):
        """The live processes that work in our folder: the program and whatever it started."""
        found = set()
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                if os.readlink(entry / "cwd") == str(self.folder):
                    found.add(int(entry.name))
            except OSError:
                continue
        return found

    def wait_for_trial(self, process):
        """The process that measures: the one with several threads."""

        def threaded():
            for pid in self.processes() - {process.pid}:
                with contextlib.suppress(OSError):
                    if len(os.listdir(f"/proc/{pid}/task")) > 1:
                        return pid
            return None

        return wait_until(threaded)

    def wait_until_gone(self):
        wait_until(lambda: not self.processes())


@pytest.fixture
def stealbench(tmp_path):
    program = Program(tmp_path.resolve())
    yield program
    for process in program.started:
        process.kill()
        process.wait()
