"""G2 and G5 are G1 and G4 with x and y swapped, so they are neither trained nor bundled."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from repcause_datasets.tasks import GRAPHS, Relation

ORIGINALS = {name: graph.mirror_of for name, graph in GRAPHS.items() if graph.mirror_of}
PAIRS = {"x": "y", "accuracy_x": "accuracy_y", "attribute_x": "attribute_y"}
TWINS = PAIRS | {second: first for first, second in PAIRS.items()}
# By a relation's number: what it becomes when x and y change places.
SWAPPED_RELATIONS = (Relation.NONE, Relation.Y_CAUSES_X, Relation.X_CAUSES_Y)


def originals(graphs: Iterable[str]) -> tuple[str, ...]:
    """The graphs that have to be drawn to get these."""
    return tuple(sorted({ORIGINALS.get(graph, graph) for graph in graphs}))


def without_mirrors(table: pa.Table) -> pa.Table:
    return table.filter(~pc.field("graph").isin(list(ORIGINALS)))


def with_mirrors(table: pa.Table, graphs: Iterable[str] = GRAPHS) -> pa.Table:
    """The rows of `graphs`, from splits or representations that hold only their originals."""
    parts = []
    for graph in sorted(set(graphs)):
        rows = table.filter(pc.field("graph") == ORIGINALS.get(graph, graph))
        parts.append(_swapped(rows, graph) if graph in ORIGINALS else rows)
    return pa.concat_tables(parts)


def _swapped(rows: pa.Table, graph: str) -> pa.Table:
    columns = {name: rows[TWINS.get(name, name)] for name in rows.column_names}
    for name in columns.keys() & {"id", "graph"}:
        columns[name] = pc.replace_substring(rows[name], ORIGINALS[graph], graph)
    for name in columns.keys() & {"relation", "entropic_relation"}:
        columns[name] = pa.array(SWAPPED_RELATIONS).take(rows[name])
    return pa.table(columns)
