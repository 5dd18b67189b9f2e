"""Writes the site, its Markdown twin and LaTeX, through the templates beside it.

Each language escapes whatever a template prints, so users' text stays text.
"""

import base64
import hashlib
import html
import json
import posixpath
import re
import tomllib
from collections.abc import Callable
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from repcause.board.document import Document
from repcause.board.pages import charts, grids, sentences
from repcause.board.pages.grids import method_page, page_of
from repcause.board.pages.latex_text import as_latex
from repcause.board.pages.parts import anchor
from repcause.storing.folder import GENERATED
from repcause_datasets.terminal import printable

TEMPLATES = Path(__file__).with_name("templates")
# Entities, because a backslash is not honoured before all of these by every renderer.
SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#!]|(?<![^\W_])_|_(?![^\W_])")
PROSE = MarkdownIt("commonmark", {"html": False})


@lru_cache(maxsize=10_000)  # most cells are one of few numbers
def escape(text: str) -> str:
    """For Markdown."""
    return SPECIAL.sub(lambda match: f"&#{ord(match[0])};", printable(" ".join(text.split())))


def _language(escaped: Callable[[str], str], **delimiters: Any) -> Environment:
    language = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else Markup(escaped(str(value))),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        **delimiters,
    )
    language.filters["prose"] = lambda text: Markup(PROSE.renderInline(text))
    language.globals.update(charts=charts, grids=grids, sentences=sentences)
    language.globals.update(generated=Markup(GENERATED))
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


def render_files(document: Document) -> dict[str, str]:
    """Every file that a rebuild writes, by its path."""
    script = _read("site.js")
    shared = {
        "document": document,
        "release": version("repcause"),
        "pictures": json.loads(_read("pictures.json")),
        "made": tomllib.loads(_read("made.toml")),
        "script": Markup(script),
        # A page's policy lets no other script run, whatever a cell may hold.
        "digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    # Markdown has a section for each of these pages, and none for a mean.
    twins = {method_page(m): f"pages/methods.md#{anchor(m)}" for m in document.records}
    twins |= {page_of(v): f"pages/{v.track.name}.md#{anchor(v.name)}" for v in document.standings}
    twins |= {page_of(view): "" for view in document.combined}
    files = {"scores.csv": document.scores.to_csv(index=False, lineterminator="\n")}

    def write(path: str, template: str = "", **subject: object) -> None:
        language, moved = (MARKDOWN, twins) if path.endswith(".md") else (HTML, {})
        page = language.get_template(template or posixpath.basename(path))
        text = page.render(shared, path=path, href=partial(_href, path, moved), **subject)
        files[path] = text + GENERATED if path.endswith(".svg") else text

    write("index.html")
    write("README.md", "summary.md")
    write("figures/task.svg")
    write("pages/datasets.html")
    write("pages/methods.html")
    write("pages/methods.md")
    if document.quotes:
        write("pages/paper.html")
    if document.overall:
        write("figures/cost.svg", view=document.overall)
    for method in document.records:
        write(method_page(method), "method.html", method=method)
    for view in (*document.means, *document.columns, *document.earlier):
        template = "mean.html" if view in document.combined else "dataset.html"
        write(page_of(view), template, view=view)
    for track in {view.track for view in document.standings}:
        write(f"pages/{track.name}.md", "track.md", track=track)
    return files


def _read(name: str) -> str:
    return (TEMPLATES / name).read_text("utf-8")


def _href(page: str, moved: dict[str, str], address: str) -> str:
    """How a page reaches an address that is on the web, or starts from the folder."""
    address = moved.get(address, address)
    if address and not address.startswith(("http://", "https://")):
        address = "../" * page.count("/") + address
    return quote(address, safe="/:?#@&=+%,")
