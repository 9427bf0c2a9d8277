"""Markdown that GitHub and Python-Markdown read alike, and the HTML page made of it."""

import base64
import html
import re
from pathlib import Path

import jinja2
import markdown

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "$": "&#36;", "~": "&#126;", "`": "&#96;",
             "|": "&#124;", "\\": "&#92;"}
# A sign and a word go with each colour. GitHub drops the classes.
_BADGES = {"holds": ("good", "✓"), "holds in part": ("part", "◐"), "mixed": ("part", "◐"),
           "does not hold": ("bad", "✗")}
_TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
                                keep_trailing_newline=True)


def escape(text: str) -> str:
    """One line that reads as `text`."""
    text = "".join(_ENTITIES.get(c, c) for c in " ".join(text.split()))
    # An interval such as [1.1, 1.3] cannot start a link unless a parenthesis touches it.
    text = re.sub(r"\*|(?<!&)#|(?<![^\W_])_|_(?![^\W_])|^[-+]|\[(?![\d∞][^][]*\](?![(:]))",
                  r"\\\g<0>", text)
    return re.sub(r"^(\d+)\.(?= )", r"\1\\.", text)


def raw(text: str) -> str:
    """As `escape`, for a fold's summary, where GitHub reads only HTML."""
    return html.escape(" ".join(text.split()), quote=False)


def link(text: str, target: str) -> str:
    return f"[{escape(text).replace(']', '&#93;')}]({target})"


def badge(verdict: str) -> str:
    look, sign = _BADGES.get(verdict, ("open", "○"))
    return f'<b class="{look}">{sign} {raw(verdict)}</b>'


def small(text: str) -> str:
    return f"<sub>{escape(text)}</sub>" if text else ""


def stacked(*lines: str) -> str:
    return "<br>".join(filter(None, lines))


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [[escape(name) for name in header], ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def bullets(lines: list[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines)


def fold(summary: str, blocks: list[str], is_open: bool = False) -> list[str]:
    return [f'<details markdown="1"{" open" * is_open}>\n<summary>{summary}</summary>', *blocks,
            "</details>"]


def joined(blocks: list[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def html_page(text: str, folder: Path) -> str:
    """With the plots inside it. On a narrow screen, plots and tables scroll sideways."""
    def embed(image: re.Match[str]) -> str:
        data = base64.b64encode((folder / image[2]).read_bytes()).decode()
        return f'<span class="wide">{image[1]}"data:image/png;base64,{data}"></span>'

    body = markdown.markdown(text, extensions=["tables", "md_in_html"])
    body = re.sub(r'(<img [^<>]*src=)"(plots/[\w.-]+)" />', embed, body)
    body = body.replace("<table>", '<div class="wide"><table>')
    body = body.replace("</table>", "</table></div>")
    return _TEMPLATES.get_template("page.html").render(body=body)
