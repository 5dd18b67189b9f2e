"""A grid as a LaTeX table. It needs only the packages booktabs and graphicx."""

import re
import unicodedata
from string import Template

from repcause.board.pages.parts import Cell, Grid

PREAMBLE = "% \\usepackage{booktabs,graphicx}\n"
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
    "†": r"$^\dagger$",
    "°": r"$^\circ$",
    "ß": r"\ss{}",
}
ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
MOST_COLUMNS_IN_LINE = 4
STACKED = Template(r"\begin{tabular}[t]{@{}l@{}}$above\\[-3pt]{\scriptsize $below}\end{tabular}")
TABLE = r"""\begin{{table}}[tbp]
\centering
\caption{{{caption}}}
\label{{tab:{label}}}
\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{%
\begin{{tabular}}{{{columns}}}
\toprule
{header}
\midrule
{rows}
\bottomrule
\end{{tabular}}}}
\par\smallskip
\parbox{{\linewidth}}{{\scriptsize\raggedright {notes}}}
\end{{table}}
"""


def latex_table(grid: Grid, caption: str, label: str, notes: str) -> str:
    header, *rows = grid.lines
    # In a wide table, intervals go beneath their scores, so that it need not shrink as much.
    is_wide = len(header) > MOST_COLUMNS_IN_LINE
    lines = [_line(row, is_wide) for row in rows]
    if grid.footer:
        lines.insert(len(grid.rows), r"\midrule")
    return TABLE.format(
        caption=_escape(caption),
        label=label,
        columns="l" * len(header),
        header=_line(header, is_stacked=True),
        rows="\n".join(lines),
        notes=_escape(notes),
    )


def _line(cells: list[Cell], is_stacked: bool) -> str:
    return " & ".join(_cell(cell, is_stacked) for cell in cells) + r" \\"


def _cell(cell: Cell, is_stacked: bool) -> str:
    text, aside = _escape(cell.text), _escape(cell.aside)
    if cell.value is not None:
        text, aside = text.replace("-", "$-$"), aside.replace("-", "$-$")
    text = (rf"\textbf{{{text}}}" if cell.is_bold else text) + _escape(cell.mark + cell.spread)
    if not aside:
        return text
    if is_stacked and not cell.division:
        return STACKED.substitute(above=text, below=aside)
    return rf"{text} {{\scriptsize ({aside})}}"


def _escape(text: str) -> str:
    return "".join(map(_sign, re.sub(r"\s+", " ", text)))


def _sign(sign: str) -> str:
    """A sign that plain LaTeX cannot set is shown as its code point."""
    if sign in SIGNS or (sign.isascii() and sign.isprintable()):
        return SIGNS.get(sign, sign)
    parts = unicodedata.normalize("NFD", sign)
    letter, accent = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and accent in ACCENTS:
        return f"\\{ACCENTS[accent]}{{{letter}}}"
    return f"{{[}}U+{ord(sign):04X}]"
