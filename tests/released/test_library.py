"""Source that was written for the released library compiles and works with today's."""

import re
from pathlib import Path

import pytest

from tools import PROGRAM, ROOT, run, stealbench

INCLUDES = [f"-I{ROOT}/locks/include", f"-I{ROOT}/pool/include"]
LIBRARY = PROGRAM.parent / "libstealbench.a"

# The fields of the other structs are private.
OPEN_STRUCTS = r"sb_\w+_(?:options|stats|event|rules|key)|sb_plugin\w*"


def build(source, *flags):
    run("cc", "-O2", "-D_GNU_SOURCE", "-pthread", "-Werror", *INCLUDES, source, *flags)


def fields(body):
    declarators = re.findall(r"\(\*(\w+)\)\(|(\w+)(?:\[\w+\])?[,;]",
                             re.sub(r"\)\(.*?\);", ")(", body, flags=re.S))
    return {function or plain for function, plain in declarators} - {"reserved"}


def test_every_public_name_remains_and_functions_keep_their_types(latest):
    headers = sorted(latest.glob("*/include/stealbench/*.h"))
    text = re.sub(r"/\*.*?\*/", "", "".join(map(Path.read_text, headers)), flags=re.S)
    # A name that ends in an underscore is private.
    functions = re.findall(r"^(?:SB_API|static inline) ([^;{(]*?)\b(sb_\w*[a-z])(\([^;{]*\))", text,
                           re.M)
    macros = re.findall(r"^#define (SB_\w*[A-Z])\b", text, re.M)
    enumerators = re.findall(r"SB_\w+", "".join(re.findall(r"typedef enum {.*?}", text, re.S)))
    members = [(struct, field)
               for body, struct in re.findall(rf"struct {{([^}}]*)}} ({OPEN_STRUCTS});", text)
               for field in fields(body)]
    assert len(functions) > 100 and "SB_FOREVER" in macros and "SB_ORDER_FIFO" in enumerators
    assert {("sb_pool_options", "caller"), ("sb_plugin_lock", "acquire")} <= set(members)

    lines = [*(f"#include <stealbench/{header.name}>" for header in headers),
             *(f"{result} (*has_{name}){rest} = {name};" for result, name, rest in set(functions)),
             *(f"#ifndef {name}\n#error {name}\n#endif" for name in macros),
             f"int enumerators[] = {{{', '.join(enumerators)}}};",
             *(f"int {type}_has_{field} = offsetof({type}, {field});" for type, field in members),
             "int main(void) { return 0; }"]
    Path("names.c").write_text("\n".join(lines) + "\n")
    build("names.c", LIBRARY)


def test_the_examples_print_what_they_did(releases):
    examples = {file.read_text(): file for folder in releases.values()
                for file in folder.glob("examples/*.c")}
    assert len(examples) > 5
    for text, file in examples.items():
        build(file, LIBRARY)
        assert run("./a.out").strip() == re.search(r"^/\* Prints: (.*) \*/$", text, re.M)[1]


@pytest.mark.parametrize("name, arguments", [("counting", ["counting"]),
                                             ("spin", ["lock", "impl=plugin"])])
def test_the_documented_plugins_run_once_rebuilt(latest, name, arguments):
    page = (latest / "docs/plugins.md").read_text()
    source, = (code for code in re.findall(r"^```c\n(.*?)^```$", page, re.M | re.S)
               if f"{name}.c" in code)
    Path("plugin.c").write_text(source)
    command = ("run", *arguments, "--plugin", "plugin.so", "--profile", "smoke", "--csv")

    build("plugin.c", "-shared", "-fPIC", "-o", "plugin.so")
    assert ",ok," in stealbench(*command)

    run("cc", f"-I{latest}/locks/include", "plugin.c", "-shared", "-fPIC", "-o", "plugin.so")
    with pytest.raises(AssertionError, match="was built for version 1"):
        stealbench(*command)
