"""Figures quoted from Wang and Boddeti (CVPR 2022). None of them was measured here."""

from repcause.board.grids import Grid, slice_title
from repcause.tracks import AVERAGE
from repcause_datasets.tasks import FAMILIES, GRAPHS


def _grid(first: str, slices: list[str], text: str) -> Grid:
    rows = [[cell.strip() for cell in line.split("|")] for line in text.strip().splitlines()]
    return Grid([first, *map(slice_title, slices)], rows)


TABLES_1_AND_6 = _grid(
    "Quoted",
    [*FAMILIES, AVERAGE],
    """
    NCINet | 64.16 ± 2.33 | 81.13 ± 0.70 | 89.73 ± 0.71 | 71.33 ± 0.33 | 69.53 ± 0.94 | 75.17 ± 1.00
    RECI   | 42.73 ± 1.46 | 89.66 ± 1.50 | 92.02 ± 1.01 | 71.49 ± 0.79 | 60.23 ± 2.15 | 71.43 ± 1.38
    NCC    | 52.64 ± 2.79 | 83.93 ± 1.55 | 85.66 ± 1.76 | 77.03 ± 1.42 | 56.56 ± 1.37 | 71.16 ± 1.78
    BFit   | 34.89 ± 2.01 | 54.76 ± 1.03 | 53.69 ± 1.70 | 77.79 ± 2.40 | 38.26 ± 1.32 | 51.88 ± 1.70
    ANM    | 31.87 ± 1.55 | 32.49 ± 2.31 | 32.94 ± 0.72 | 33.66 ± 2.69 | 33.08 ± 1.15 | 32.81 ± 1.68
    """,
)
TABLE_5 = _grid(
    "Quoted",
    [*FAMILIES, AVERAGE],
    """
    NCINet, m = 10   | 56.50 | 37.00 | 30.67 | 34.00 | 33.67 | 38.36
    NCINet, m = 100  | 66.67 | 80.50 | 90.17 | 71.00 | 68.33 | 75.33
    NCINet, m = 1000 | 58.83 | 81.83 | 90.17 | 70.33 | 66.33 | 73.49
    """,
)
# Two cells of NCC on CASIA were not legible in our copy; the paper gives fractions.
TABLE_7 = _grid(
    "Quoted",
    list(GRAPHS),
    """
    NCINet, 3D Shapes | 89 ± 1 | 94 ± 0  | 83 ± 2  | 86 ± 4 | 99 ± 1  | 79 ± 3
    RECI, 3D Shapes   | 5 ± 0  | 21 ± 2  | 85 ± 0  | 90 ± 0 | 90 ± 0  | 100 ± 0
    NCC, 3D Shapes    | 53 ± 2 | 46 ± 2  | 0 ± 0   | 50 ± 0 | 100 ± 0 | 0 ± 0
    NCINet, CASIA     | 9 ± 9  | 82 ± 11 | 100 ± 0 | 63 ± 9 | 82 ± 6  | 100 ± 0
    RECI, CASIA       | 0 ± 0  | 0 ± 1   | 100 ± 0 | 0 ± 0  | 1 ± 2   | 100 ± 0
    NCC, CASIA        | –      | 32 ± 1  | –       | 42 ± 9 | 74 ± 5  | 0 ± 0
    """,
)
