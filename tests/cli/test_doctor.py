"""`doctor` on described machines, and its facts in a run folder."""

import getpass
import json
import os
import platform
import shutil
import socket
import subprocess

import pytest

CPU = "sys/devices/system/cpu"
FIRST = min(os.sched_getaffinity(0))
GOVERNOR = f"{CPU}/cpu{FIRST}/cpufreq/scaling_governor"
CALM = {
    GOVERNOR: "performance", f"{CPU}/intel_pstate/no_turbo": "1", f"{CPU}/smt/control": "on",
    "proc/loadavg": "0.10 0.20 0.30 1/200 999", "proc/cpuinfo": "flags : fpu sse2",
    "proc/stat": "cpu  100 0 100 800 0 0 0 0 0 0\ncpu0 1 1 1 1 1 1 1 999 0 0",
    "proc/self/cgroup": "0::/outer/inner", "cgroup/outer/inner/cpu.max": "max 100000",
    "proc/self/mountinfo": "1 0 0:1 / ROOT/cgroup rw - cgroup2 cgroup2 rw",
}


def doctor(stealbench, changes, *options):
    root = stealbench.folder / "root"
    for name, text in {**CALM, **changes}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text and text.replace("ROOT", str(root)) + "\n")
    return stealbench("doctor", "--sysroot", "root", "--cpus", str(FIRST), *options).stdout


def distortions(stealbench, changes):
    """The counters are this machine's, whatever the tree says."""
    warnings = json.loads(doctor(stealbench, changes, "--json"))["warnings"]
    return [warning for warning in warnings if "counter" not in warning["what"].lower()]


@pytest.mark.parametrize("changes", [
    {},
    dict.fromkeys(CALM, ""),
    {"proc/loadavg": "7.00 3.00 1.00 1/200 999"},
    {"cgroup/outer/cpu.max": "400000 100000"},
])
def test_a_calm_machine_gets_no_warning(stealbench, changes):
    assert distortions(stealbench, changes) == []


@pytest.mark.parametrize("changes, what, fix", [
    ({GOVERNOR: "powersave"}, "governor powersave", "cpupower frequency-set -g performance"),
    ({f"{CPU}/intel_pstate/no_turbo": "0"}, "Turbo", f"echo 1 | sudo tee /{CPU}/intel_pstate/"),
    ({f"{CPU}/intel_pstate/no_turbo": "", f"{CPU}/cpufreq/boost": "1"}, "Turbo",
     f"echo 0 | sudo tee /{CPU}/cpufreq/boost"),
    ({f"{CPU}/smt/control": "off"}, "SMT is switched off", "echo on | sudo tee"),
    ({"cgroup/outer/cpu.max": "50000 100000"}, "quota of 0.5 CPUs", "--cpu-quota -1"),
    ({"cgroup/outer/cpu.max": "200000 100000",
      "cgroup/outer/cpu.stat": "usage_usec 9\nnr_periods 200\nnr_throttled 50"},
     "throttled 25%", "CPUQuota="),
    ({"proc/loadavg": "3.50 1.00 1.00 4/200 999"}, "load average is 3.5", "ps -eo"),
    ({"proc/stat": "cpu  100 0 100 700 0 0 0 100 55 0"}, "stole 10%", "dedicated"),
    ({"proc/cpuinfo": "flags : fpu hypervisor"}, "whose hypervisor", "bare metal"),
    ({"proc/sys/kernel/arch": "riscv64"}, "Emulated (a program for", "real hardware"),
    ({"proc/cpuinfo": "CPU implementer\t: 0x00"}, "Emulated", "real hardware"),
])
def test_each_distortion_comes_with_its_fix(stealbench, changes, what, fix):
    (warning,) = distortions(stealbench, changes)
    assert what in warning["what"] and fix in warning["fix"]
    assert f"  {warning['what']}\n    fix: {warning['fix']}\n" in doctor(stealbench, changes)


@pytest.mark.parametrize("sources, is_trusted", [
    ("kvm-clock tsc acpi_pm", True), ("arch_sys_counter", True), ("tsc-early hpet", False)])
def test_the_time_counter_is_trusted_where_the_kernel_lists_it(stealbench, sources, is_trusted):
    listing = {"sys/devices/system/clocksource/clocksource0/available_clocksource": sources}
    machine = json.loads(doctor(stealbench, listing, "--json"))
    assert machine["trusts_counter"] == is_trusted
    assert any("time counter" in each["what"] for each in machine["warnings"]) != is_trusted


def test_bad_input(stealbench):
    assert "nowhere" in stealbench("doctor", "--sysroot", "nowhere", status=2).stderr
    assert "'extra'" in stealbench("doctor", "extra", status=2).stderr


def test_a_run_folder_has_the_same_facts_and_says_when_it_was_emulated(stealbench):
    facts = json.loads(stealbench("doctor", "--json").stdout)
    stealbench("run", "fib", "n=10", "--profile", "smoke", "--out", "out",
               env={"STEALBENCH_EMULATED": "1"})
    text = (stealbench.out / "machine.json").read_text()
    machine = json.loads(text)
    assert machine.keys() == facts.keys()
    assert all(machine[key] == facts[key] for key in ("cpus_used", "governor", "cpu_quota"))
    assert machine["emulated"] and not facts["emulated"]
    head = (stealbench.out / "REPORT.md").read_text()
    assert "(emulated" in head.splitlines()[0]
    assert f"Conditions: on CPUs {facts['cpus_used']}" in head
    assert all(warning["what"] in head.replace("\\", "") for warning in machine["warnings"])
    assert not {socket.gethostname(), getpass.getuser()} & set(text.split('"'))
    assert str(stealbench.folder) not in text


@pytest.mark.skipif(platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"),
                    reason="needs qemu-x86_64")
def test_qemu_is_noticed(stealbench):
    output = subprocess.check_output(["qemu-x86_64", stealbench.path, "doctor", "--json"],
                                     timeout=120)
    assert "QEMU" in json.loads(output)["emulation"]
