"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from urllib.parse import quote

from repcause.board.pages.parts import Block, Cell, Grid, Page, Picture, anchor
from repcause.storing.folder import GENERATED
from repcause_datasets.terminal import printable

# Entities, because a backslash is not honoured before all of these by every renderer.
SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#!]|(?<![^\W_])_|_(?![^\W_])")
LOCAL_LINK = re.compile(r"\]\((?!https?://|#)")


@lru_cache(maxsize=10_000)  # most cells are one of few numbers
def escape(text: str) -> str:
    return SPECIAL.sub(lambda match: f"&#{ord(match[0])};", printable(" ".join(text.split())))


def link(text: str, address: str) -> str:
    """Just the text, if there is no address."""
    return f"[{escape(text)}]({safe_address(address)})" if address else escape(text)


def safe_address(address: str) -> str:
    return quote(address, safe="/:?#@&=+%,")


def table(grid: Grid) -> str:
    headers, *rows = ([_cell(cell) for cell in line] for line in grid.lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in [headers, ["---"] * len(headers), *rows])


def render_pages(pages: Sequence[Page], links: Sequence[Cell]) -> dict[str, str]:
    """By their paths. The first is the front page, which leads to the others and to `links`."""
    front, *others = pages
    onward = [*(Cell(page.title, address=page.path) for page in others), *links]
    texts = {front.path: _page(front, onward)}
    for page in others:
        topics = [each.heading for each in page.sections if each.topic in ("", each.heading)]
        contents = [Cell(topic, address=f"#{anchor(topic)}") for topic in topics]
        text = _page(page, [Cell("Back to the summary", address=front.path), *contents])
        texts[page.path] = LOCAL_LINK.sub("](../", text)  # they lie one folder down
    return texts


def _page(page: Page, links: Sequence[Cell]) -> str:
    def blocks() -> Iterator[Block]:
        yield from (GENERATED, f"# {page.title}", *page.opening, " · ".join(map(_cell, links)))
        for section in page.sections:
            yield from (f"## {escape(section.heading)}", *section.blocks)
        if page.legend:
            yield from ("## How to read these tables", *page.legend)

    return "\n\n".join(map(_block, filter(None, blocks()))) + "\n"


def _block(block: Block) -> str:
    if isinstance(block, Picture):
        return f"!{link(block.description, block.address)}"
    return table(block) if isinstance(block, Grid) else block


def _cell(cell: Cell) -> str:
    text = link(cell.text, cell.address)
    text = (f"**{text}**" if cell.is_bold else text) + cell.mark + cell.spread
    return f"{text} ({escape(cell.aside)})" if cell.aside else text
