"""Fills the templates. Whatever goes into one is escaped, unless it is marked as `Markup`.

The pages are Markdown that GitHub and Python-Markdown read alike, and the HTML is made of them.
"""

import base64
import html
import re
from pathlib import Path
from typing import Any

import jinja2
import markdown

from ..spelling import printable

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "$": "&#36;", "~": "&#126;", "`": "&#96;",
             "|": "&#124;", "\\": "&#92;"}


class Markup(str):
    """Text that is ready for its page."""


def escape(value: object) -> Markup:
    """One line of Markdown that reads as the value does."""
    if isinstance(value, Markup):
        return value
    text = "".join(_ENTITIES.get(c, c) for c in printable(str(value)))
    # An interval such as [1.1, 1.3] cannot start a link unless a parenthesis touches it.
    text = re.sub(r"\*|(?<!&)#|(?<![^\W_])_|_(?![^\W_])|^[-+]|\[(?![\d∞][^][]*\](?![(:]))",
                  r"\\\g<0>", text)
    return Markup(re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", text))


def _link(text: str, target: str) -> Markup:
    return Markup(f"[{escape(text).replace(']', '&#93;')}]({target})")


def _html(text: object) -> Markup:
    """For where only HTML is read, such as a fold's summary."""
    return Markup(html.escape(printable(str(text))))


def _code(text: str) -> Markup:
    """For an indented block, where nothing is markup and spaces count."""
    return Markup("".join(c if c.isprintable() else " " for c in text))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"), finalize=escape,
    undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True,
    keep_trailing_newline=True)
_TEMPLATES.filters.update(link=_link, html=_html, code=_code, ready=Markup)


def fill(template: str, **values: Any) -> str:
    text = _TEMPLATES.get_template(template).render(**values)
    return re.sub(r"\n{3,}", "\n\n", re.sub(r" +\n", "\n", text)).strip() + "\n"


def html_page(pages: list[tuple[str, str, str]], folder: Path) -> str:
    """One file with the plots inside it. Each page is an anchor, a title and its Markdown."""
    def embed(image: re.Match[str]) -> str:
        data = base64.b64encode((folder / image[2]).read_bytes()).decode()
        return f'{image[1]}"data:image/png;base64,{data}"'

    def body(text: str) -> Markup:
        text = markdown.markdown(text, extensions=["tables", "md_in_html"])
        text = re.sub(r'(<img [^<>]*src=)"(plots/[\w.-]+)"', embed, text)
        # On a narrow screen, a wide table or plot scrolls by itself.
        text = re.sub(r"<table>.*?</table>", r'<div class="wide">\g<0></div>', text, flags=re.S)
        return Markup(re.sub(r'<img alt="Plot[^<>]*/>', r'<span class="wide">\g<0></span>', text))

    return fill("page.html", pages=[(anchor, title, body(text)) for anchor, title, text in pages])
