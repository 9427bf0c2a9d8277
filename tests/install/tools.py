import csv
import os
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def run(*words, cwd=None, env=None, status=0):
    done = subprocess.run(words, cwd=cwd, env={**os.environ, **(env or {})}, timeout=900,
                          stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    assert done.returncode == status, f"{words}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done


def rows(program, *arguments, **options):
    done = run(program, "run", *arguments, "--csv", "--reps", "1", "--profile", "smoke", **options)
    return list(csv.DictReader(done.stdout.splitlines()))


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.M | re.S)


def needed(binary):
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-d", binary).stdout)
