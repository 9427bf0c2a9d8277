"""Boots a shell script in an emulated machine, and brings back the files that it leaves."""

import base64
import csv
import io
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

HERE = Path(__file__).resolve().parent
PATIENCE = 600


@dataclass
class Machine:
    architecture: str  # as Debian names it
    qemu: str
    console: str
    program: Path
    libraries: list[Path]  # where the program's shared libraries are
    shape: str = "-accel tcg -smp 4,cores=2,threads=2 -m 512"  # CPUs 0 and 1 are siblings
    tests: tuple[Path, ...] = ()  # further programs, for /bin
    out: str = "out"


def guests_folder():
    return Path(os.environ["STEALBENCH_GUESTS"])


def aarch64():
    """Its PMU counts instructions only under -icount."""
    folder = guests_folder() / "arm64"
    return Machine(
        "arm64",
        "qemu-system-aarch64 -M virt -cpu cortex-a57,pmu=on -icount shift=0,sleep=off",
        "ttyAMA0", folder / "build/stealbench",
        [Path("/usr/aarch64-linux-gnu/lib"), folder / "root/usr/lib/aarch64-linux-gnu",
         folder / "root/lib/aarch64-linux-gnu"])


def x86():
    """QEMU's default CPU shows no siblings."""
    return Machine("amd64", "qemu-system-x86_64 -cpu Nehalem", "ttyS0",
                   Path(os.environ["STEALBENCH"]), [Path("/usr/lib/x86_64-linux-gnu")])


def many_cpus(tests):
    """Two sockets, each a NUMA node of eight cores with two threads."""
    nodes = " ".join(f"-object memory-backend-ram,id=m{node},size=1536M "
                     f"-numa node,memdev=m{node},cpus={16 * node}-{16 * node + 15}"
                     for node in (0, 1))
    small = x86()
    # With a host thread for each CPU, the kernel's spin loops would keep it from booting.
    shape = f"-accel tcg,thread=single -smp 32,sockets=2,cores=8,threads=2 -m 3072 {nodes}"
    return replace(small, shape=shape,
                   tests=tuple(small.program.parent / "tests" / name for name in tests),
                   out="out-many")


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def copy_libraries(binary, folders, root):
    listing = subprocess.check_output(["readelf", "--dynamic", "--program-headers", binary],
                                      text=True, env={**os.environ, "LC_ALL": "C"})
    for name in re.findall(r"(?:Shared library: \[|interpreter: /)(.+)\]", listing):
        target = root / (name if "/" in name else f"lib/{name}")
        if not target.exists():
            found = [path for folder in folders if (path := folder / target.name).exists()]
            assert found, f"{binary} needs {name}"
            copy(found[0], target)
            copy_libraries(target, folders, root)


def make_initramfs(machine, script, folder):
    root = folder / "initramfs"
    shutil.rmtree(root, ignore_errors=True)
    copy(next((folder / "root").glob("**/bin/busybox")), root / "bin/busybox")
    for program in (machine.program, *machine.tests):
        copy(program, root / "bin" / program.name)
        copy_libraries(program, machine.libraries, root)
    shutil.copytree(HERE.parents[1] / "harness/experiments", root / "share/stealbench/experiments")
    copy(HERE / "init.sh", root / "init")
    copy(HERE / script, root / "steps.sh")
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    archive = folder / "initramfs.cpio"
    archive.write_bytes(subprocess.check_output(
        ["cpio", "--quiet", "--create", "--format=newc", "--owner=0:0"], cwd=root,
        input=names.encode()))
    return archive


def newest_kernel(folder):
    return max(folder.glob("root/boot/vmlinuz-*"),
               key=lambda path: [int(number) for number in re.findall(r"\d+", path.name)])


class Step:
    """What one `step` of the script left."""

    def __init__(self, folder):
        self.folder = folder
        self.run = folder / "run"
        self.status = int(self.text("status"))
        self.stdout, self.stderr = self.text("stdout"), self.text("stderr")

    def text(self, name):
        return (self.folder / name).read_text(encoding="utf-8").strip()

    def rows(self, experiment=None):
        """Of an experiment in the run folder, or else of standard output."""
        text = self.text(f"run/{experiment}.csv") if experiment else self.stdout
        rows = list(csv.DictReader(io.StringIO(text), strict=True))
        assert rows, self.stderr
        return rows

    def ok_rows(self, experiment=None):
        assert self.status == 0, self.stderr
        rows = self.rows(experiment)
        assert [row["note"] for row in rows if row["status"] != "ok"] == []
        return rows

    def report(self):
        """Rendered by the host's program, as for any folder that was measured elsewhere."""
        subprocess.run([os.environ["STEALBENCH"], "report", self.run], check=True,
                       stdout=subprocess.DEVNULL, timeout=PATIENCE)
        return self.text("run/REPORT.md").split("\n# ")[0] + "".join(
            page.read_text() for page in sorted(self.run.glob("questions/*.md")))


def boot(machine, script, patience=PATIENCE):
    """Returns the steps by name."""
    folder = guests_folder() / machine.architecture
    out = folder / machine.out
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    console = out / "console.txt"
    subprocess.run(
        [*machine.qemu.split(), *machine.shape.split(),
         "-nic", "none", "-display", "none", "-no-reboot", "-serial", f"file:{console}",
         "-kernel", newest_kernel(folder), "-initrd", make_initramfs(machine, script, folder),
         "-append", f"console={machine.console} quiet panic=-1"],
        stdin=subprocess.DEVNULL, timeout=patience, check=True)
    said = console.read_text(encoding="utf-8", errors="replace")
    packed = re.search(r"^BEGIN FILES$(.*)^END FILES$", said, re.MULTILINE | re.DOTALL)
    assert packed, f"the guest did not finish:\n{said[-4000:]}"
    subprocess.run(["tar", "-xz", "--no-same-owner", "-C", out],
                   input=base64.b64decode(packed[1]), check=True)
    return {path.name: Step(path) for path in out.iterdir() if path.is_dir()}
