"""Writes pages as Markdown, as one HTML file and as LaTeX, through the templates beside it.

Each language escapes whatever a template prints, so users' text stays text.
"""

import base64
import hashlib
import html
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from repcause.board.pages.grids import PROVISIONAL, SEEN
from repcause.board.pages.latex_text import as_latex
from repcause.board.pages.parts import Cell, Page, Picture, Section, anchor
from repcause.storing.folder import GENERATED
from repcause_datasets.terminal import printable

TEMPLATES = Path(__file__).with_name("templates")
# Entities, because a backslash is not honoured before all of these by every renderer.
SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#!]|(?<![^\W_])_|_(?![^\W_])")
LOCAL_LINK = re.compile(r"\]\((?!https?://|#)")
MARKS = {SEEN: "Its makers saw this data", PROVISIONAL: "Provisional: it lacks some seeds"}


@lru_cache(maxsize=10_000)  # most cells are one of few numbers
def escape(text: str) -> str:
    """For Markdown."""
    return SPECIAL.sub(lambda match: f"&#{ord(match[0])};", printable(" ".join(text.split())))


def link(text: str, address: str) -> str:
    return f"[{escape(text)}]({_safe_address(address)})"


def _safe_address(address: str) -> str:
    return quote(address, safe="/:?#@&=+%,")


def _language(escaped: Callable[[str], str], **delimiters: Any) -> Environment:
    language = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else Markup(escaped(value)),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        **delimiters,
    )
    language.tests["picture"] = lambda block: isinstance(block, Picture)
    language.globals.update(generated=Markup(GENERATED), href=_safe_address, marks=MARKS)
    return language


MARKDOWN = _language(escape)
HTML = _language(lambda text: html.escape(printable(text)))
LATEX = _language(
    as_latex,
    block_start_string="<%",
    block_end_string="%>",
    variable_start_string="<<",
    variable_end_string=">>",
    comment_start_string="<#",
    comment_end_string="#>",
)


def render_pages(pages: Sequence[Page], links: Sequence[Cell]) -> dict[str, str]:
    """By their paths. The first is the front page, which leads to the others and to `links`."""
    (front, *others), template = pages, MARKDOWN.get_template("page.md")
    onward = [*(Cell(page.title, address=page.path) for page in others), *links]
    texts = {front.path: template.render(page=front, links=onward)}
    back = Cell("Back to the summary", address=front.path)
    for page in others:
        contents = [Cell(topic, address=f"#{anchor(topic)}") for topic in page.tabs().values()]
        text = template.render(page=page, links=[back, *contents])
        texts[page.path] = LOCAL_LINK.sub("](../", text)  # they lie one folder down
    return texts


def render_site(pages: Sequence[Page], links: Sequence[Cell], figures: Mapping[str, str]) -> str:
    """One file that needs no other, and shows one section at a time."""
    script = (TEMPLATES / "site.js").read_text("utf-8")
    # The page's policy lets no other script run, whatever a cell may hold.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return HTML.get_template("site.html").render(
        site=Site(pages, figures), pages=pages, links=links, script=Markup(script), digest=digest
    )


class Site:
    """What the folder's addresses become within the one file."""

    def __init__(self, pages: Sequence[Page], figures: Mapping[str, str]) -> None:
        self.figures = figures
        self.markdown = MarkdownIt("commonmark", {"html": False})
        self.names = {page.path: PurePosixPath(page.path).stem.lower() for page in pages}
        self.ids: dict[Section, str] = {}
        for page in pages:
            for section in page.sections:
                wanted = f"{self.names[page.path]}-{anchor(section.heading)}"
                is_taken = wanted in self.ids.values()  # users' columns may differ only in signs
                self.ids[section] = f"{wanted}-{len(self.ids)}" if is_taken else wanted

    def href(self, address: str) -> str:
        path, _, heading = address.partition("#")
        if path not in self.names:
            return _safe_address(address)
        return f"#{self.names[path]}-{heading}" if heading else f"#{self.names[path]}"

    def image(self, address: str) -> Markup:
        return Markup("data:image/svg+xml," + quote(self.figures[address], safe=" /=:;,'"))

    def prose(self, markdown: str) -> Markup:
        tokens = self.markdown.parse(markdown)
        for token in (child for each in tokens for child in each.children or []):
            if token.type == "link_open":
                token.attrSet("href", self.href(str(token.attrGet("href"))))
        return Markup(self.markdown.renderer.render(tokens, self.markdown.options, {}))
