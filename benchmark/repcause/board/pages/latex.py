"""A grid as a LaTeX table. It needs only the packages booktabs and graphicx."""

from string import Template

from repcause.board.pages.latex_text import as_latex
from repcause.board.pages.parts import Cell, Grid

PREAMBLE = "% \\usepackage{booktabs,graphicx}\n"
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
        caption=as_latex(caption),
        label=label,
        columns="l" * len(header),
        header=_line(header, is_stacked=True),
        rows="\n".join(lines),
        notes=as_latex(notes),
    )


def _line(cells: list[Cell], is_stacked: bool) -> str:
    return " & ".join(_cell(cell, is_stacked) for cell in cells) + r" \\"


def _cell(cell: Cell, is_stacked: bool) -> str:
    text, aside = as_latex(cell.text), as_latex(cell.aside)
    if cell.value is not None:
        text, aside = text.replace("-", "$-$"), aside.replace("-", "$-$")
    text = (rf"\textbf{{{text}}}" if cell.is_bold else text) + as_latex(cell.mark + cell.spread)
    if not aside:
        return text
    if is_stacked and not cell.division:
        return STACKED.substitute(above=text, below=aside)
    return rf"{text} {{\scriptsize ({aside})}}"
