"""Fills the templates. Whatever goes into one is escaped, unless it is marked as `Markup`.

The pages are Markdown that GitHub and Python-Markdown read alike, and the HTML is made of them.
"""

import base64
import posixpath
import re
from pathlib import Path
from typing import Any

import jinja2
import markdown

from ..spelling import printable, shortened

# A key's value can be a whole script.
LONGEST_TEXT = 1000
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "$": "&#36;", "~": "&#126;", "`": "&#96;",
             "|": "&#124;", "\\": "&#92;"}


class Markup(str):
    """Text that is ready for its page."""


def escape(value: object) -> Markup:
    """One line of Markdown that reads as the value does."""
    if isinstance(value, Markup):
        return value
    text = "".join(_ENTITIES.get(c, c) for c in printable(shortened(str(value), LONGEST_TEXT)))
    text = re.sub(r"[*[]|(?<!&)#|(?<![^\W_])_|_(?![^\W_])|^[-+]", r"\\\g<0>", text)
    return Markup(re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", text))


def _link(text: str, target: str) -> Markup:
    return Markup(f"[{escape(text).replace(']', '&#93;')}]({target})")


def _code(text: str) -> Markup:
    """For an indented block, where nothing is markup and spaces count."""
    return Markup("".join(c if c.isprintable() else " " for c in text))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"), finalize=escape,
    undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True,
    keep_trailing_newline=True)
_TEMPLATES.filters.update(link=_link, code=_code, ready=Markup)


def fill(template: str, **values: Any) -> str:
    text = _TEMPLATES.get_template(template).render(**values)
    return re.sub(r"\n{3,}", "\n\n", re.sub(r" +\n", "\n", text)).strip() + "\n"


def html_page(pages: dict[str, str], folder: Path) -> str:
    """One file with these Markdown pages, by their paths in `folder`, and the pictures in them."""
    anchors = {path: path.removesuffix(".md").replace("/", "-") for path in pages}

    def body(path: str) -> Markup:
        def resolve(link: re.Match[str]) -> str:
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), link[2]))
            if link[1].endswith("src="):
                data = base64.b64encode((folder / target).read_bytes()).decode()
                return f'{link[1]}"data:image/png;base64,{data}"'
            return f'{link[1]}"{"#" + anchors[target] if target in anchors else target}"'

        text = markdown.markdown(pages[path], extensions=["tables", "toc"],
                                 extension_configs={"toc": {"marker": ""}})
        text = re.sub(r'(<img [^<>]*src=|<a href=)"([^":#]+)"', resolve, text)
        text = re.sub(r"(<td>[^<]*\d) (?=[nµm]?s\b|[KMG]iB)", "\\1\u00a0", text)
        # On a narrow screen, a wide table scrolls by itself.
        return Markup(re.sub(r"<table>.*?</table>", r'<div class="wide">\g<0></div>', text,
                             flags=re.S))

    return fill("page.html", pages={anchor: body(path) for path, anchor in anchors.items()})
