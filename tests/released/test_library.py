"""A program that was compiled against the released library runs with today's."""

import re
from xml.etree import ElementTree

from tools import HERE, run


def test_abidiff_finds_only_additions(released, current):
    headers = [word for number, version in ((1, released), (2, current))
               for folder in version.include_folders for word in (f"--headers-dir{number}", folder)]
    run("abidiff", "--no-added-syms", "--fail-no-debug-info", "--drop-private-types",
        "--suppressions", HERE / "reserved.abignore", *headers, released.library, current.library)


def include_everything(version, path):
    names = [header.relative_to(folder) for folder in version.include_folders
             for header in sorted(folder.rglob("*.h"))]
    path.write_text("".join(f"#include <{name}>\n" for name in names) + "int anchor;\n")
    return path


def types(version, source):
    """abidw's description of every type in the headers."""
    library = source.with_suffix(".so")
    run("cc", "-shared", "-g", "-fno-eliminate-unused-debug-types", *version.include_flags, source,
        "-o", library)
    return ElementTree.fromstring(run("abidw", "--load-all-types", library))


def layouts(version, source):
    """Maps each public struct to its size and its fields' offsets, in bits."""
    return {struct.get("name"): (int(struct.get("size-in-bits")),
                                 {field[0].get("name"): int(field.get("layout-offset-in-bits"))
                                  for field in struct.findall("data-member")})
            for struct in types(version, source).iter("class-decl")
            if struct.get("name").startswith("sb_") and struct.get("size-in-bits")}


def test_structs_keep_their_sizes_and_offsets(released, current, tmp_path):
    """This also covers the structs that only inline code uses, which no symbol leads abidiff to."""
    source = include_everything(released, tmp_path / "headers.c")
    before, after = layouts(released, source), layouts(current, source)
    assert {"sb_mutex", "sb_deque", "sb_slot", "sb_pool_options"} <= before.keys()
    for struct, (size, fields) in before.items():
        new_size, new_fields = after[struct]
        assert new_size == size, f"the size of {struct}"
        renamed = {offset for name, offset in new_fields.items() if name not in fields}
        for name, offset in fields.items():
            if name != "reserved":
                is_kept = new_fields[name] == offset if name in new_fields else offset in renamed
                assert is_kept, f"the offset of {struct}.{name}"


def test_macros_and_enumerators_keep_their_values(released, current, tmp_path):
    source = include_everything(released, tmp_path / "headers.c")

    def constants(version):
        defined = run("cc", "-dM", "-E", *version.include_flags, source)
        return {*re.findall(r"^#define (SB_\w+ .*)$", defined, re.M),
                *(f"{each.get('name')} {each.get('value')}"
                  for each in types(version, source).iter("enumerator"))}

    assert {"SB_CACHE_LINE 64", "SB_ORDER_FIFO 1"} <= constants(released)
    assert not constants(released) - constants(current)


def test_released_examples_run_with_todays_library(released, current, tmp_path):
    examples = sorted(released.source.glob("examples/*.c"))
    assert examples
    loader = {"LD_LIBRARY_PATH": str(current.build)}
    for example in examples:
        program = tmp_path / example.stem
        run("cc", "-O2", "-D_GNU_SOURCE", "-pthread", *released.include_flags, example,
            released.library, "-o", program)
        assert f"{current.build}/libstealbench.so" in run("ldd", program, env=loader)
        expected = re.search(r"^/\* Prints: (.*) \*/$", example.read_text(), re.M)[1]
        assert run("timeout", "60", program, env=loader).strip() == expected
