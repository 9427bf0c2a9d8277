"""What the test files share, beside the fixtures in conftest.py."""

import os
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PROGRAM = Path(os.environ.get("STEALBENCH", ROOT / "build/stealbench")).resolve()

# The released commits, oldest first. DEVELOPERS.md says what is promised to them.
RELEASES = ("6855bd1", "680fea7")


def run(*words, cwd=None):
    """Returns what a command printed. The command must succeed."""
    done = subprocess.run(words, cwd=cwd, timeout=300, stdin=subprocess.DEVNULL,
                          capture_output=True, encoding="utf-8")
    assert done.returncode == 0, f"{words}\n{done.stdout[-8000:]}\n{done.stderr[-4000:]}"
    return done.stdout


def stealbench(*arguments):
    return run(PROGRAM, *arguments)
