"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote

from repcause.board.pages.grids import Grid
from repcause.storing.folder import GENERATED
from repcause_datasets.terminal import printable

# Entities, because a backslash is not honoured before all of these by every renderer.
SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#!]|(?<![^\W_])_|_(?![^\W_])")


@lru_cache(maxsize=10_000)  # most cells are one of few numbers
def escape(text: str) -> str:
    return SPECIAL.sub(lambda match: f"&#{ord(match[0])};", printable(" ".join(text.split())))


class Marked(str):
    """Plain text, and the Markdown that stands for it where there may be links and bold type."""

    markdown: str


def marked(plain: str, markdown: str) -> Marked:
    text = Marked(plain)
    text.markdown = markdown
    return text


def link(text: str, address: str) -> Marked:
    """Just the text, if there is no address."""
    target = quote(address, safe="/:?#@&=+%,")
    return marked(text, f"[{escape(text)}]({target})" if address else escape(text))


def bold(text: str) -> Marked:
    return marked(text, f"**{escape(text)}**")


def table(grid: Grid) -> str:
    lines = [grid.headers, ["---"] * len(grid.headers), *grid.rows]
    return "\n".join(f"| {' | '.join(map(_cell, cells))} |" for cells in lines)


def page(blocks: Iterable[str]) -> str:
    return "\n\n".join([GENERATED, *filter(None, blocks)]) + "\n"


def _cell(text: str) -> str:
    return text.markdown if isinstance(text, Marked) else escape(text)
