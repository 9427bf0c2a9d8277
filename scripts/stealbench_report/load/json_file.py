"""Reads JSON that anyone may have edited. Each member is checked for its type as it is taken."""

import json
import math
from pathlib import Path
from typing import Any, NoReturn

from ..errors import BadInput

MAX_DEPTH = 12
MAX_NUMBER = 1e30


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"{path}: not UTF-8 text: {error}") from error


class Members:
    """A JSON object. A member that is null counts as absent."""

    def __init__(self, path: Path, content: dict[str, Any]) -> None:
        self.path = path
        self.content = content

    def refuse(self, problem: str) -> NoReturn:
        raise BadInput(f"{self.path}: {problem}")

    def has(self, name: str) -> bool:
        return self.content.get(name) is not None

    def need(self, *names: str) -> None:
        for name in names:
            if not self.has(name):
                self.refuse(f"'{name}' is missing")

    def _typed(self, name: str, value: Any, kinds: tuple[type, ...], wanted: str) -> Any:
        if type(value) not in kinds:
            self.refuse(f"'{name}' holds {json.dumps(value)[:40]} where {wanted} belongs")
        return value

    def _take(self, name: str, default: Any, kinds: tuple[type, ...], wanted: str) -> Any:
        return self._typed(name, self.content[name], kinds, wanted) if self.has(name) else default

    def text(self, name: str, default: str = "") -> str:
        return str(self._take(name, default, (str,), "text")) or default

    def choice(self, name: str, choices: tuple[str, ...]) -> str:
        if (found := self.text(name)) not in choices:
            self.refuse(f"'{name}' is '{found}', not one of {', '.join(filter(None, choices))}")
        return found

    def number(self, name: str, default: float = math.nan, low: float = -MAX_NUMBER,
               high: float = MAX_NUMBER) -> float:
        found = self._take(name, default, (int, float), "a number")
        if self.has(name) and not low <= found <= high:
            self.refuse(f"'{name}' must be from {low:g} to {high:g}")
        return float(found)

    def count(self, name: str) -> int:
        self._take(name, 0, (int,), "a whole number")
        return int(self.number(name, 0, 0, 1e9))

    def items(self, name: str, kinds: tuple[type, ...], wanted: str) -> list[Any]:
        return [self._typed(name, each, kinds, wanted)
                for each in self._take(name, [], (list,), "a list")]

    def texts(self, name: str) -> list[str]:
        return self.items(name, (str,), "text")

    def object(self, name: str) -> "Members":
        return Members(self.path, self._take(name, {}, (dict,), "an object"))

    def objects(self, name: str) -> list["Members"]:
        return [Members(self.path, each) for each in self.items(name, (dict,), "an object")]

    def as_texts(self) -> dict[str, str]:
        return {name: self.text(name) for name in self.content}


def _too_deep(value: Any, depth: int) -> bool:
    children = value.values() if isinstance(value, dict) else value
    return isinstance(value, (dict, list)) and (
        depth == MAX_DEPTH or any(_too_deep(child, depth + 1) for child in children))


def read(path: Path) -> Members:
    if not path.is_file():
        raise BadInput(f"{path.parent}: not a run folder: it has no {path.name}")
    try:
        content = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: not valid JSON: {error}") from error
    if not isinstance(content, dict):
        raise BadInput(f"{path}: not a JSON object")
    if _too_deep(content, 0):
        raise BadInput(f"{path}: nested more than {MAX_DEPTH} deep")
    return Members(path, content)
