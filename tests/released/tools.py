"""What the test files share, beside the fixtures in conftest.py."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def run(*words, cwd=None, env=None):
    """Returns what a command printed. The command must succeed."""
    # Each version of the program must find its own report scripts.
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(words, cwd=cwd, env={**inherited, **(env or {})}, timeout=1800,
                          stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, f"{words}\n{done.stdout[-8000:]}\n{done.stderr[-4000:]}"
    return done.stdout


@dataclass
class Version:
    """A source tree and its build folder."""

    source: Path
    build: Path

    def __call__(self, *arguments):
        return run(self.build / "stealbench", *arguments, cwd=self.build)

    @property
    def library(self):
        return (self.build / "libstealbench.so").resolve()

    @property
    def include_folders(self):
        return [self.source / "locks/include", self.source / "pool/include"]

    @property
    def include_flags(self):
        return [f"-I{folder}" for folder in self.include_folders]
