"""Markdown that GitHub and Python-Markdown read alike, and the HTML page made of it."""

import base64
import html
import re
from pathlib import Path

import markdown

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "$": "&#36;", "~": "&#126;", "`": "&#96;",
             "|": "&#124;", "\\": "&#92;"}
# A sign and a word go with each colour. GitHub drops the classes.
_BADGES = {"holds": ("good", "✓"), "holds in part": ("part", "◐"), "mixed": ("part", "◐"),
           "does not hold": ("bad", "✗")}
_STYLE = """
body{font:15px/1.45 system-ui,sans-serif;max-width:68rem;margin:1rem auto 3rem;padding:0 1rem;
color:#1b1b1b;background:#fff;overflow-wrap:break-word}
h1{font-size:1.6rem;margin:0}h2{font-size:1.3rem;margin:1.3rem 0 .5rem;border-bottom:1px solid #ccc}
h3{font-size:1rem;margin:1.2rem 0 .2rem}p,ul{margin:.5rem 0}ul{padding-left:1.3rem}a{color:#005a8f}
blockquote{margin:.5rem 0;padding-left:.8rem;border-left:3px solid #ccc;color:#555}
.wide{display:block;overflow-x:auto}img{width:900px;max-width:100%;min-width:640px;margin-top:.6rem}
table{border-collapse:collapse;width:100%;font-size:.85rem;line-height:1.3;
font-variant-numeric:tabular-nums}
th,td{padding:.2rem .5rem;border-bottom:1px solid #ddd;text-align:left;vertical-align:top}
th{border-bottom:2px solid #888;min-width:4.2em}
details td{white-space:nowrap}
sub{font-size:.8rem;vertical-align:baseline;color:#555}
pre{background:#f4f4f4;padding:.5rem;overflow-x:auto;margin:.5rem 0}
details{font-size:.9rem;margin:.15rem 0}summary{cursor:pointer}
details[open]{border-left:3px solid #ddd;padding-left:.6rem;margin-bottom:1rem}
b[class]{display:inline-block}.good{color:#005a8f}.bad{color:#b34700}.part{color:#7a5c00}.open{color:#666}
@media(max-width:40rem){body{padding:0 .6rem}table{font-size:.78rem}
th,td{padding:.2rem .25rem}th{min-width:0}th:nth-child(3){width:42%}
sub{font-size:.72rem}}
"""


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
    return ('<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width,initial-scale=1">'
            f"<title>stealbench report</title><style>{_STYLE}</style></head>\n"
            f"<body>\n{body}\n</body></html>\n")
