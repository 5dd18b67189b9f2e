"""A grid as a LaTeX table. It needs only the packages booktabs and graphicx."""

import re
import unicodedata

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
\parbox{{\linewidth}}{{\footnotesize\raggedright {notes}}}
\end{{table}}
"""


def latex_table(grid: Grid, caption: str, label: str, notes: str) -> str:
    header, *rows = (" & ".join(map(_cell, line)) + r" \\" for line in grid.lines)
    return TABLE.format(
        caption=_escape(caption),
        label=label,
        columns="l" * len(grid.headers),
        header=header,
        rows="\n".join(rows),
        notes=_escape(notes),
    )


def _cell(cell: Cell) -> str:
    text = rf"\textbf{{{_escape(cell.text)}}}" if cell.is_bold else _escape(cell.text)
    aside = rf" {{\scriptsize ({_escape(cell.aside)})}}" if cell.aside else ""
    return text + _escape(cell.mark + cell.spread) + aside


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
