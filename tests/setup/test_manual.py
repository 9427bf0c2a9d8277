"""The manual's links, which must work in a checkout and in an installed copy."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
MANUAL = sorted(ROOT.glob("docs/*.md"))
INSTALLED = {*MANUAL, *ROOT.glob("examples/*.c")}


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_a_page_links_only_to_what_is_installed(page):
    for target, anchor in links(page):
        assert target in INSTALLED
        assert not anchor or anchor in anchors(target)


def test_the_index_has_every_page():
    index = ROOT / "docs/README.md"
    assert {index, *(target for target, _ in links(index))} == set(MANUAL)


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md", "DEVELOPERS.md"])
def test_links_into_the_manual_arrive(name):
    for target, anchor in links(ROOT / name):
        if target.parent == ROOT / "docs":
            assert target in MANUAL
            assert not anchor or anchor in anchors(target)
