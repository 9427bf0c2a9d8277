"""The gdb command `info vthreads`, for a running program or a core file.

    (gdb) source PREFIX/share/stealbench/scripts/stealbench-gdb.py
    (gdb) info vthreads

It reads the library's debugging information. pool/vthread/dump.c shows the same from inside.
"""

from typing import Any, Iterator

import gdb  # type: ignore
from gdb.unwinder import Unwinder, register_unwinder  # type: ignore

PARKER_ASLEEP, PARKER_UNMOUNTED = 4, 8
CONTEXT_NEW, CONTEXT_RUNNING = 0, 1

# The words of a saved context, as pool/vthread/context_*.S lay them out, and its size in bytes.
X86_64 = (["", "r15", "r14", "r13", "r12", "rbx", "rbp", "pc"], 64)
AARCH64 = (["x29", "pc", *(f"x{number}" for number in range(19, 29))], 176)


class FrameId:
    def __init__(self, sp: Any, pc: Any) -> None:
        self.sp, self.pc = sp, pc


class SavedContext(Unwinder):  # type: ignore[misc]
    """Makes a saved context the caller of the newest frame, so that gdb goes on unwinding there."""

    def __init__(self) -> None:
        super().__init__("stealbench")
        self.stack_pointer = 0
        self.resumes_at = 0

    def __call__(self, frame: Any) -> Any:
        if not self.stack_pointer:
            return None
        saved, self.stack_pointer = self.stack_pointer, 0
        names, size = AARCH64 if "aarch64" in frame.architecture().name() else X86_64
        word = gdb.lookup_type("unsigned long")
        words = gdb.Value(saved).cast(word.pointer())
        caller = frame.create_unwind_info(FrameId(gdb.Value(saved).cast(word),
                                                  frame.read_register("pc")))
        caller.add_saved_register("sp", gdb.Value(saved + size).cast(word))
        for index, name in enumerate(names):
            if name:
                caller.add_saved_register(name, words[index])
        self.resumes_at = int(words[names.index("pc")])
        return caller


def linked(first: Any) -> Iterator[Any]:
    while first:
        yield first
        first = first["next"]


def living_threads() -> list[Any]:
    blocks = (slab["blocks"][index]
              for store in linked(gdb.parse_and_eval("'pool/vthread/store.c'::stores"))
              for slab in linked(store["slabs"])
              for index in range(slab["blocks"].type.range()[1] + 1))
    return sorted((block for block in blocks if block["scheduler"]), key=lambda it: int(it["id"]))


def state_of(thread: Any, ids: dict[int, int]) -> str:
    flags, context = int(thread["parker"]["state"]), int(thread["context"]["stack_pointer"])
    if not flags & (PARKER_ASLEEP | PARKER_UNMOUNTED):
        return {CONTEXT_NEW: "has not started",
                CONTEXT_RUNNING: "is running"}.get(context, "is ready to run")
    text = "waits, pinned to its carrier, for " if flags & PARKER_ASLEEP else "waits for "
    if not (reason := thread["parker"]["reason"]):
        return text + "an unpark"
    if not reason["what"]:
        raise gdb.GdbError("This core file lacks the virtual threads' stacks. gcore leaves them "
                           "out from Linux 6.13 on; one that the kernel writes has them.")
    text += str(reason["what"].string())
    if reason["is_descriptor"]:
        text += f" {int(reason['object'])}"
    elif reason["object"]:
        text += f" at {int(reason['object']):#x}"
    if reason["holder"] and (holder := int(reason["holder"].dereference())):
        name = f"virtual thread {ids[holder]}" if holder in ids else "an OS thread"
        text += f", held by {name}"
    return text


def frames_from(frame: Any) -> list[Any]:
    frames = []
    while frame:
        frames.append(frame)
        frame = frame.older()
    return frames


def described(frame: Any) -> str:
    place = frame.find_sal()
    name = frame.name() or f"{frame.pc():#x}"
    return f"{name} at {place.symtab.filename}:{place.line}" if place.symtab else str(name)


class InfoVthreads(gdb.Command):  # type: ignore[misc]
    """List stealbench's virtual threads, with what each waits for and its backtrace."""

    def __init__(self) -> None:
        super().__init__("info vthreads", gdb.COMMAND_STACK)
        self.unwinder = SavedContext()
        register_unwinder(None, self.unwinder, replace=True)

    def saved_backtrace(self, stack_pointer: int) -> list[str]:
        gdb.invalidate_cached_frames()
        self.unwinder.stack_pointer = stack_pointer
        try:
            frames = frames_from(gdb.newest_frame())
            first = next(index for index, frame in enumerate(frames)
                         if index and frame.pc() == self.unwinder.resumes_at)
            return [described(frame) for frame in frames[first:]]
        finally:
            self.unwinder.stack_pointer = 0
            gdb.invalidate_cached_frames()

    def carriers(self) -> list[tuple[int, int, list[str]]]:
        """The number, stack pointer and backtrace of each OS thread."""
        selected, found = gdb.selected_thread(), []
        for thread in gdb.selected_inferior().threads():
            thread.switch()
            frames = frames_from(gdb.newest_frame())
            found.append((thread.num, int(frames[0].read_register("sp")),
                          [described(frame) for frame in frames]))
        selected.switch()
        return found

    def invoke(self, argument: str, from_tty: bool) -> None:
        threads, carriers = living_threads(), self.carriers()
        ids = {int(thread.address): int(thread["id"]) for thread in threads}
        for thread in threads:
            context, top = int(thread["context"]["stack_pointer"]), int(thread["stack"])
            title = (f"virtual thread {int(thread['id'])} at {int(thread.address):#x} "
                     + state_of(thread, ids))
            lines = self.saved_backtrace(context) if context > CONTEXT_RUNNING else []
            for number, stack_pointer, backtrace in carriers if context == CONTEXT_RUNNING else []:
                if 0 <= top - stack_pointer < int(thread["store"]["stack_size"]):
                    title, lines = f"{title}, on thread {number}", backtrace
            print(title, *lines, sep="\n    ")


InfoVthreads()
