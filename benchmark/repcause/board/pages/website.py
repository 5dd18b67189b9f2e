"""index.html: all the pages as one file that needs no other, and shows one section at a time."""

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path, PurePosixPath
from string import Template
from urllib.parse import quote

from markdown_it import MarkdownIt

from repcause.board.pages.grids import PROVISIONAL, SEEN
from repcause.board.pages.markdown import safe_address
from repcause.board.pages.parts import Block, Cell, Grid, Page, Picture, Section, anchor, cells
from repcause.storing.folder import GENERATED
from repcause_datasets.terminal import printable

HERE = Path(__file__).parent
LONG_TEXT = 28  # a cell of more characters may wrap
MARKS = {
    "": "",
    SEEN: f'<abbr title="Its makers saw this data">{SEEN}</abbr>',
    PROVISIONAL: f'<abbr title="Provisional: it lacks some seeds">{PROVISIONAL}</abbr>',
}


def render_site(pages: Sequence[Page], links: Sequence[Cell], figures: Mapping[str, str]) -> str:
    """The figures are by their paths in the folder."""
    site, script = Site(pages, figures), (HERE / "site.js").read_text("utf-8")
    # The page's policy lets no other script run, whatever a cell may hold.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    own_pages = [Cell(page.title, address=page.path) for page in pages]
    return Template((HERE / "site.html").read_text("utf-8")).substitute(
        generated=GENERATED,
        style=(HERE / "site.css").read_text("utf-8"),
        pages=" ".join(map(site.text, own_pages)),
        links=" ".join(map(site.text, links)),
        choices="".join(map(site.choices, pages)),
        articles="".join(map(site.article, pages)),
        script=script,
        digest=digest,
    )


class Site:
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

    def choices(self, page: Page) -> str:
        options = (
            f'<option value="{self.ids[s]}">{_html(s.heading)}</option>' for s in page.sections
        )
        return f'<optgroup label="{_html(page.title)}">{"".join(options)}</optgroup>\n'

    def article(self, page: Page) -> str:
        sections = "".join("".join(self._section(page, section)) for section in page.sections)
        legend = "".join(map(self._block, page.legend))
        return (
            f'<article id="{self.names[page.path]}">\n<h1>{_html(page.title)}</h1>\n'
            f"{sections}<footer>{legend}</footer></article>\n"
        )

    def text(self, cell: Cell) -> str:
        text = _html(cell.text)
        if cell.address:
            text = f'<a href="{escape(self._href(cell.address))}">{text}</a>'
        text = (
            (f"<strong>{text}</strong>" if cell.is_bold else text) + MARKS[cell.mark] + cell.spread
        )
        return f"{text} <small>({_html(cell.aside)})</small>" if cell.aside else text

    def _href(self, address: str) -> str:
        path, _, heading = address.partition("#")
        if path not in self.names:
            return safe_address(address)
        return f"#{self.names[path]}-{heading}" if heading else f"#{self.names[path]}"

    def _section(self, page: Page, section: Section) -> Iterator[str]:
        yield f'<section id="{self.ids[section]}">\n'
        if section is page.sections[0]:
            yield from map(self._block, page.opening)
        yield f"<h2>{_html(section.heading)}</h2>\n"
        if len(tabs := list(self._tabs(page, section))) > 1:
            yield f'<nav class="tabs" aria-label="Related tables">{" ".join(tabs)}</nav>\n'
        yield from map(self._block, section.blocks)
        yield "</section>\n"

    def _tabs(self, page: Page, section: Section) -> Iterator[str]:
        """The first section of each topic on its page, and all those of its own topic."""
        for other in page.sections:
            if other.topic in ("", other.heading):
                title = other.heading
            elif other.topic == section.topic:
                title = "… " + other.heading.removeprefix(other.topic).strip(": ")
            else:
                continue
            current = ' aria-current="true"' if other is section else ""
            yield f'<a href="#{self.ids[other]}"{current}>{_html(title)}</a>'

    def _block(self, block: Block) -> str:
        if isinstance(block, Grid):
            return self._table(block)
        if isinstance(block, Picture):
            source = "data:image/svg+xml," + quote(self.figures[block.address], safe=" /=:;,'")
            image = f'<img src="{source}" alt="{_html(block.description)}">'
            return f'<figure tabindex="0">{image}</figure>\n'
        tokens = self.markdown.parse(block)
        for token in (child for each in tokens for child in each.children or []):
            if token.type == "link_open":
                token.attrSet("href", self._href(str(token.attrGet("href"))))
        return str(self.markdown.renderer.render(tokens, self.markdown.options, {}))

    def _table(self, grid: Grid) -> str:
        headers, rows = cells(grid.headers), list(map(cells, grid.rows))
        titles = [header.text for header in headers]
        naming = (
            titles.index("Method") if "Method" in titles else 0
        )  # the column that stays in view

        def line(row: list[Cell]) -> str:
            return (
                f"<tr>{''.join(self._cell(cell, n == naming) for n, cell in enumerate(row))}</tr>\n"
            )

        head = "".join(
            self._header(header, [row[n] for row in rows], n == naming)
            for n, header in enumerate(headers)
        )
        body, foot = ("".join(line(cells(row)) for row in part) for part in (rows, grid.footer))
        return (
            f'<div class="table"><table>\n<thead><tr>{head}</tr></thead>\n<tbody>\n{body}</tbody>'
            f'<tfoot>{foot}</tfoot></table></div>\n<p class="no-match" role="status"></p>\n'
        )

    def _header(self, header: Cell, column: list[Cell], is_naming: bool) -> str:
        """A click on its text sorts, so its link stands beside that."""
        numbers = [cell for cell in column if cell.value is not None]
        order = "descending" if numbers and not numbers[0].least_is_best else "ascending"
        content = f'<button type="button">{_html(header.text)}</button>'
        if header.address:
            href, label = escape(self._href(header.address)), _html(f"Details of {header.text}")
            content += f'<a class="details" href="{href}" aria-label="{label}">details</a>'
        if header.aside:
            content += f"<small>{_html(header.aside)}</small>"
        kind = ' class="name"' if is_naming else " data-numbers" if numbers else ""
        return f'<th scope="col" data-best="{order}"{kind}>{content}</th>'

    def _cell(self, cell: Cell, is_naming: bool) -> str:
        if is_naming:
            method = f' data-method="{_html(cell.text)}" data-division="{cell.division}"'
            for_the_filter = method if cell.division else ""
            return f'<th scope="row" class="name"{for_the_filter}>{self.text(cell)}</th>'
        if cell.value is not None:
            return f'<td data-value="{cell.value:.10g}">{self.text(cell)}</td>'
        kind = ' class="long"' if len(cell.text) > LONG_TEXT else ""
        return f"<td{kind}>{self.text(cell)}</td>"


def _html(text: str) -> str:
    return escape(printable(text))
