"""index.html: all the Markdown pages as one page that needs no other file."""

import base64
import hashlib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from posixpath import normpath
from string import Template
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from repcause.storing.folder import GENERATED

HERE = Path(__file__).parent


def render_site(pages: Mapping[str, str], figures: Mapping[str, str]) -> str:
    """Both are by their paths in the folder. The first page is on top."""
    sections = [_section(path, pages, figures) for path in pages]
    script = (HERE / "site.js").read_text("utf-8")
    # The page's policy lets no other script run, whatever a cell may hold.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Template((HERE / "site.html").read_text("utf-8")).substitute(
        generated=GENERATED, sections="".join(sections), script=script, digest=digest
    )


def _section(path: str, pages: Mapping[str, str], figures: Mapping[str, str]) -> str:
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    blocks = markdown.parse(pages[path].removeprefix(GENERATED))
    for token in (child for block in blocks for child in block.children or []):
        if token.type == "image":
            figure = figures[_target(token, "src", path)]
            token.attrSet("src", "data:image/svg+xml," + quote(figure, safe=" /=:;,'"))
        elif token.type == "link_open" and "://" not in str(token.attrGet("href")):
            target = _target(token, "href", path)
            token.attrSet("href", f"#{_anchor(target)}" if target in pages else quote(target))
    html = markdown.renderer.render(blocks, markdown.options, {})
    return f'<section id="{_anchor(path)}">\n{html}</section>\n'


def _target(token: Token, attribute: str, page: str) -> str:
    return normpath(PurePosixPath(page).parent / unquote(str(token.attrGet(attribute))))


def _anchor(page: str) -> str:
    return PurePosixPath(page).stem.lower()
