"""Pairs the rows of the sides and their labels: by ids where both have them, else by position."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from repcause.inference.reading import check_shape, read_labels, read_side, side_names
from repcause_datasets.errors import InvalidInput
from repcause_datasets.readers.headers import COUNTER_NAME, Ids, as_text, is_nested
from repcause_datasets.readers.matrices import PLAIN_NUMBER, how_to_pick, matrix_of
from repcause_datasets.readers.tables import Table
from repcause_datasets.tasks import Array

MIN_ROWS = 20
NUMBERED = re.compile(r"|.*\d")  # as coordinates are named, in any table


def read_pair(
    x: Any, y: Any, labels: Mapping[str, Any], notes: list[str]
) -> tuple[Array, Array, dict[str, Array], tuple[str, str]]:
    """Two matrices and the labels of "x" or "y", in the order of x's rows; and the sides' names."""
    tables = {"x": read_side(x, "x"), "y": read_side(y, "y")}
    order, of_x, of_y = pair_rows(tables["x"], tables["y"], notes)
    orders, shared, paired = {"x": np.arange(len(order)), "y": order}, {"x": of_x, "y": of_y}, {}
    if len(order) < MIN_ROWS:
        raise InvalidInput(
            f"Too few rows: {tables['x'].title} has {len(order)}; at least {MIN_ROWS} are needed."
        )
    for side, given in labels.items():
        listed = read_labels(given, f"{side}_labels", len(order))
        # Where only the other side has ids, the labels follow those.
        named = [each for each in (side, *tables) if _names_items(tables[each])]
        guide = named[0] if named else side
        rows, own, _ = pair_rows(tables[guide], listed, notes)
        shared[guide] += own
        paired[side] = listed.cells.to_numpy()[rows[orders[guide]], 0]
    sides = [matrix_of(table, notes, shared[side]) for side, table in tables.items()]
    for table, values in zip(tables.values(), sides, strict=True):
        check_shape(values.shape, table.title)
        if (values.min(axis=0) == values.max(axis=0)).all():
            raise InvalidInput(f"{table.title} is constant: all its rows are the same.")
    in_order = sides[1][order] if (np.diff(order) < 0).any() else sides[1]
    return sides[0], in_order, paired, side_names(*tables.values())


def _names_items(table: Table) -> bool:
    return any(not ids.are_positions and (ids.are_stated or ids.are_texts) for ids in table.ids)


def pair_rows(first: Table, second: Table, notes: list[str]) -> tuple[Array, list[str], list[str]]:
    """For each row of `first`, its row in `second`; and the columns of each that name the items."""
    pairs = list(product(_candidates(first), _candidates(second)))
    order = _order_by_ids(first, second, pairs, notes)
    of_first, of_second = list[str](), list[str]()
    if order is None and (names := _shuffled_columns(first, second)):
        order = _order_by_columns(first, second, names, notes)
        of_first, of_second = ([], []) if order is None else (names[:], names[:])
    if order is None:
        agreed = {a.name for a, b in pairs if a.name == b.name and a.keys.equals(b.keys)}
        for a, b in pairs:
            if not agreed & {a.name, b.name} and _are_at_odds(a, b):
                fault = _disagreement(first, a, second, b)
                raise InvalidInput(f"{_both(first, a, second, b)} {fault}")
        _refuse_unless_level(first, second)
        order = np.arange(len(first))
    for a, b in pairs:
        if a.name in of_first or not a.keys.equals(b.keys[order]):
            continue
        if a.are_texts or (a.are_stated and b.are_stated and a.name == b.name):
            of_first.append(a.name)
            of_second.append(b.name)
        elif _is_kept(first, a) and _is_kept(second, b):
            raise InvalidInput(
                f"{_both(first, a, second, b)} hold the same numbers. If they name the items, "
                f"give both sides as tables that call them id. {how_to_pick(second, b.name)}"
            )
    return order, of_first, of_second


def _candidates(table: Table) -> list[Ids]:
    """Where every column could be ids, as in a table of ranks, none of them is."""
    kept = [ids for ids in table.ids if _is_kept(table, ids)]
    are_ranks = len(kept) == table.cells.shape[1]
    return [ids for ids in table.ids if not (are_ranks and ids in kept)]


def _is_kept(table: Table, ids: Ids) -> bool:
    return not table.is_picked and ids.name in table.cells and not ids.are_sure


def _order_by_ids(
    first: Table, second: Table, pairs: list[tuple[Ids, Ids]], notes: list[str]
) -> Array | None:
    matches = [(a, b) for a, b in pairs if _name_the_same_items(a, b)]
    matches = [(a, b) for a, b in matches if a.name.lower() == b.name.lower()] or matches
    if not matches:
        return None
    order, *others = (b.keys.get_indexer(a.keys) for a, b in matches)
    chosen = _both(first, matches[0][0], second, matches[0][1])
    for (a, b), other in zip(matches[1:], others, strict=True):
        if not np.array_equal(order, other):
            raise InvalidInput(
                f"{chosen} pair the rows in one way, and {a.name!r} and {b.name!r} in another. "
                "Keep one column of ids in each."
            )
    if (np.diff(order) < 0).any():
        notes.append(f"Paired the rows by {chosen}.")
    return np.asarray(order)


def _shuffled_columns(first: Table, second: Table) -> list[str]:
    """Those with the same values on both sides, such as times, if any are in another order."""
    found, is_shuffled = [], False
    for name in [name for name in (*first.beside, *first.cells) if not NUMBERED.fullmatch(name)]:
        a, b = (_values(table, name) for table in (first, second))
        if a and Counter(a) == Counter(b):
            found.append(name)
            is_shuffled |= a != b
    # Two measurements may share their values, as ranks do, but then nothing else sets them apart.
    are_coordinates = all(_is_coordinate(table, n) for n in found for table in (first, second))
    are_all = any(len(found) >= table.cells.shape[1] for table in (first, second))
    return found if is_shuffled and not (are_coordinates and are_all) else []


def _values(table: Table, name: str) -> list[object]:
    """The same whether a file holds numbers or their texts."""
    held = table.beside if name in table.beside or table.is_picked else table.cells
    if name not in held or is_nested(held[name].iloc[0]):
        return []
    texts = (as_text(cell).strip() for cell in held[name])
    return [float(text) if re.fullmatch(PLAIN_NUMBER, text) else text for text in texts]


def _is_coordinate(table: Table, name: str) -> bool:
    is_stated = any(ids.name == name and ids.are_stated for ids in table.ids)
    return not (table.is_picked or is_stated) and name in table.cells


def _order_by_columns(
    first: Table, second: Table, names: list[str], notes: list[str]
) -> Array | None:
    a, b = (pd.MultiIndex.from_arrays([_values(t, n) for n in names]) for t in (first, second))
    listed = ", ".join(map(repr, names))
    are_keys = a.is_unique and a.isin(b).all()
    is_data = any(_is_coordinate(first, n) and _is_coordinate(second, n) for n in names)
    if is_data and not are_keys:
        return None
    if is_data or not are_keys:
        raise InvalidInput(
            f"{first.title} and {second.title} have the same values of {listed}, in different "
            "orders. Give both a column id that names the items, or remove these from one."
        )
    notes.append(f"Paired the rows of {first.title} and {second.title} by {listed}.")
    return np.asarray(b.get_indexer(a))


def _name_the_same_items(a: Ids, b: Ids) -> bool:
    if len(a.keys) != len(b.keys) or not a.keys.is_unique or not a.keys.isin(b.keys).all():
        return False
    if a.count_rows and b.count_rows:  # two counts match whatever the rows are
        return False
    # Ranks and doses are gapless too, and a fresh index forgets how its rows were shuffled.
    return not a.are_gapless or all(ids.are_stated and not ids.are_positions for ids in (a, b))


def _are_at_odds(a: Ids, b: Ids) -> bool:
    """Whether they may be ids of the same items, so that pairing by position would be a guess."""
    if a.keys.equals(b.keys):
        return False
    overlap = max(a.keys.isin(b.keys).mean(), b.keys.isin(a.keys).mean())
    for count, other in ((a, b), (b, a)):
        if count.are_positions or (count.count_rows and COUNTER_NAME.fullmatch(count.name)):
            is_shuffled = other.keys.is_unique and not other.keys.is_monotonic_increasing
            return overlap > 0.5 and other.are_stated and is_shuffled
    if all(ids.are_sure or ids.are_names for ids in (a, b)):
        return True
    are_distinct = a.keys.is_unique and b.keys.is_unique
    return overlap > 0.5 and (are_distinct or a.are_texts or a.name.lower() == b.name.lower())


def _disagreement(first: Table, a: Ids, second: Table, b: Ids) -> str:
    advice = "Give each item one row in both. To pair by position, remove the ids from one."
    for table, own, other in ((first, a, b), (second, b, a)):
        if len(again := own.keys[own.keys.duplicated()]):
            return f"do not match one to one: {table.title} repeats {again.tolist()[0]!r}. {advice}"
        if len(alone := own.keys[~own.keys.isin(other.keys)]):
            return (
                f"do not match one to one: only {table.title} has {alone.tolist()[0]!r} "
                f"({len(alone):,} such in all). {advice}"
            )
    return (
        "have the same numbers in different orders. If they name the items, call both id, and "
        "they will pair the rows. To pair by position, remove them from one."
    )


def _both(first: Table, a: Ids, second: Table, b: Ids) -> str:
    of_a, of_b = (repr(ids.name) if ids.name else "the index" for ids in (a, b))
    return f"{of_a} of {first.title} and {of_b} of {second.title}"


def _refuse_unless_level(first: Table, second: Table) -> None:
    if len(first) != len(second):
        hint = ""
        if len(first) == second.cells.shape[1] or len(second) == first.cells.shape[1]:
            hint = " Is one of them transposed?"
        elif abs(len(first) - len(second)) == 1:
            hint = " Does one start with a header that looks like data?"
        raise InvalidInput(
            f"{first.title} has {len(first):,} rows and {second.title} has {len(second):,}, "
            f"but row i of both must describe the same item.{hint}"
        )
    gaps = [table.cells.index.searchsorted(table.empty).tolist() for table in (first, second)]
    inner = [[row for row in rows if 0 < row < len(first)] for rows in gaps]
    if len(inner[0]) == len(inner[1]) and inner[0] != inner[1]:
        raise InvalidInput(
            f"{first.title} and {second.title} have empty rows in different places, so skipping "
            "them may pair different items. Remove those items from both, or give both ids."
        )
