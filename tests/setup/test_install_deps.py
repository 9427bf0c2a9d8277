"""install-deps.sh on a PATH that holds only stand-ins for the system's package tools."""
import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "install-deps.sh"


class System:
    def __init__(self, folder):
        self.folder = folder
        self.log = folder / "log"
        self.log.touch()
        for name in ("env", "true"):
            (folder / name).symlink_to(shutil.which(name))
        self.tool("id", "echo 0")
        # Without apt, the script names everything that it wants.
        self.wanted = self.install().stderr.splitlines()[1].split()
        self.tool("apt-get", f'echo "apt-get $*" >> "{self.log}"')
        self.lacks("cmake", "python3-scipy")

    def tool(self, name, body):
        (self.folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.folder / name).chmod(0o755)

    def lacks(self, *missing):
        self.tool("dpkg-query", "\n".join(
            f"echo {'config-files' if name in missing else 'installed'} {name}"
            for name in self.wanted))

    def install(self, group="bench", stdin=subprocess.DEVNULL):
        return subprocess.run([SCRIPT, group], env={"PATH": str(self.folder)}, stdin=stdin,
                              capture_output=True, text=True, timeout=30)

    def calls(self):
        return self.log.read_text().splitlines()


@pytest.fixture
def system(tmp_path):
    return System(tmp_path)


def test_silent_when_nothing_is_missing(system):
    system.lacks()
    done = system.install()
    assert (done.returncode, done.stdout, done.stderr, system.calls()) == (0, "", "", [])


def test_installs_only_what_the_group_lacks(system):
    assert system.install("build").returncode == 0
    update, install = system.calls()
    assert update.endswith(" update")
    assert install.endswith("--no-install-recommends cmake")


def test_a_user_goes_through_sudo(system):
    system.tool("id", "echo 1000")
    system.tool("sudo", f'echo "sudo $1" >> "{system.log}"; shift; exec "$@"')
    assert system.install().returncode == 0
    assert system.calls()[-2] == "sudo -n"
    assert system.calls()[-1].endswith("cmake python3-scipy")


@pytest.mark.parametrize("cause", ["no apt", "no sudo", "sudo refused", "apt-get failed"])
def test_prints_the_list_and_stops(system, cause):
    if cause == "no apt":
        (system.folder / "apt-get").unlink()
    if "sudo" in cause:
        system.tool("id", "echo 1000")
    if cause.endswith(("refused", "failed")):
        system.tool(cause.split()[0], "exit 1")
    done = system.install()
    assert (done.returncode, system.calls()) == (1, [])
    assert cause in done.stderr and "    cmake python3-scipy\n" in done.stderr
    elsewhere = ("untried", "dnf install", "pacman -S", "zypper install")
    assert [word in done.stderr for word in elsewhere] == [cause == "no apt"] * 4


@pytest.mark.parametrize("answer, installs", [(b"\n", True), (b"Y\n", True), (b"n\n", False)])
def test_asks_first_on_a_terminal(system, answer, installs):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    done = system.install(stdin=terminal)
    os.close(keyboard)
    os.close(terminal)
    assert "[Y/n]" in done.stderr
    assert (done.returncode == 0, bool(system.calls())) == (installs, installs)


def test_refuses_an_unknown_group(system):
    done = system.install("everything")
    assert done.returncode == 2 and "build|bench|test" in done.stderr
