"""The leaderboard's tables for a paper. They need only the packages booktabs and graphicx."""

import unicodedata
from collections.abc import Iterator

from repcause.board.document import Document
from repcause.board.overview import Overview
from repcause.board.pages.front import summary
from repcause.board.pages.grids import Grid, by_slice
from repcause.board.pages.markdown import Marked

SIGNS = {sign: f"\\{sign}" for sign in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",  # after a row's end, these two would be taken for its options
    "*": "{*}",
    "–": "--",
    "±": r"$\pm$",
    "×": r"$\times$",
    "→": r"$\to$",
    "←": r"$\leftarrow$",
    "⊥": r"$\perp$",
    "†": r"\dag{}",
    "ß": r"\ss{}",
}
ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
LEGEND = (
    "Methods marked = share a rank. Open methods bring their own training data and are ranked "
    "apart; controls are not ranked."
)
LEFT_OUT = ("Reference", "Status")
TABLE = r"""\begin{{table}}[tbp]
\centering
\caption{{{caption}}}
\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{%
\begin{{tabular}}{{ll{columns}}}
\toprule
{header}
\midrule
{rows}
\bottomrule
\end{{tabular}}}}
\end{{table}}
"""


def render_latex(document: Document) -> str:
    tables = (_table(grid, caption) for grid, caption in _captioned(document))
    return "% \\usepackage{booktabs,graphicx}\n\n" + "\n".join(tables)


def _captioned(document: Document) -> Iterator[tuple[Grid, str]]:
    grid = summary(Overview(document))
    kept = [number for number, title in enumerate(grid.headers) if title not in LEFT_OUT]
    headers, *rows = ([line[number] for number in kept] for line in (grid.headers, *grid.rows))
    yield Grid(headers, rows), f"Accuracy in percent. {LEGEND} Bold marks the first rank."
    for view in document.tables:
        seeds = sorted({cell.seeds for cell in map(view.cell, view.methods) if cell})
        about = f"Seeds a row: {' or '.join(map(str, seeds))}. {LEGEND}"
        for slicing in view.slicings:
            span = " to ".join(dict.fromkeys(part.title for part in (*slicing[:1], *slicing[-1:])))
            title = f"{view.track.title} on {view.label}: {span}"
            yield by_slice(view, slicing), f"{title}, in percent. {about}"


def _table(grid: Grid, caption: str) -> str:
    header, *rows = (" & ".join(map(_cell, line)) + r" \\" for line in (grid.headers, *grid.rows))
    columns = "r" * (len(grid.headers) - 2)
    return TABLE.format(
        caption=_escape(caption), columns=columns, header=header, rows="\n".join(rows)
    )


def _cell(text: str) -> str:
    is_bold = isinstance(text, Marked) and text.markdown.startswith("**")
    return rf"\textbf{{{_escape(text)}}}" if is_bold else _escape(text)


def _escape(text: str) -> str:
    return "".join(map(_sign, " ".join(text.split())))


def _sign(sign: str) -> str:
    """A sign that plain LaTeX cannot set is shown as its code point."""
    if sign in SIGNS or (sign.isascii() and sign.isprintable()):
        return SIGNS.get(sign, sign)
    parts = unicodedata.normalize("NFD", sign)
    letter, accent = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and accent in ACCENTS:
        return f"\\{ACCENTS[accent]}{{{letter}}}"
    return f"{{[}}U+{ord(sign):04X}]"
