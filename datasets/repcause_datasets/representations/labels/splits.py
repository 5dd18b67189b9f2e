"""Draws labels from a label distribution, then images to match them."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.random import RandomState

from repcause_datasets.errors import InvalidInput, unknown
from repcause_datasets.representations.labels import entropic
from repcause_datasets.representations.labels.balanced import mutual_information
from repcause_datasets.representations.labels.networks import (
    FOLLOWS_CAUSE,
    LabelNetwork,
    draw_network,
)
from repcause_datasets.representations.settings import DEFAULT_STRENGTH, NATURAL, BuildSettings
from repcause_datasets.seeds import stream
from repcause_datasets.tasks import GRAPHS, Array, Relation, originals, with_mirrors
from repcause_datasets.terminal import say

MAX_CLASSES = 100

PARTS = ("train", "test")
MIN_CONFOUNDING = 0.05  # bits that X and Y share in G6
MAX_CELL_USE = 0.8
ATTEMPTS = 500
# From many classes to two, G4's confounder hides the direction in every joint. Only then is its
# say in Y cut down.
FOLLOWS_CAUSE_IF_NEEDED = (0.85, 0.95)


@dataclass(frozen=True, eq=False)
class Stock:
    """The images that a split can draw on, sorted into cells by their two labels.

    For each image: its cell (x's class × y's classes + y's class) and its identity's number.
    """

    pair: tuple[str, str]
    classes: tuple[Array, Array]
    cells: Array
    identities: Array
    usable: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.classes[0]), len(self.classes[1])

    def counts(self, cells: Array) -> Array:
        return np.bincount(cells, minlength=np.prod(self.shape)).reshape(self.shape)

    def deal(self, rng: RandomState, train_share: float) -> tuple[Array, Array]:
        """The usable images in random order, as two parts that share no identity.

        The order does not depend on which are usable, so losing an image moves no other.
        """
        ranks = rng.permutation(self.identities.max() + 1)[self.identities]
        images_up_to = np.bincount(ranks).cumsum()
        last_to_train = np.abs(images_up_to - train_share * len(ranks)).argmin()
        order = rng.permutation(len(ranks))
        order = order[self.usable[order]]
        trains = ranks[order] <= last_to_train
        return order[trains], order[~trains]


def stock_of(attributes: pd.DataFrame, pair: tuple[str, ...], usable: Array) -> Stock:
    """An image with an empty label is left out, and one with no identity is its own."""
    offered = [name for name in attributes.columns if name not in ("image", "identity")]
    pair = pair or tuple(offered)
    if len(pair) != 2 or pair[0] == pair[1]:
        raise InvalidInput(
            f"Choose two different attributes with --pair A B, from: {', '.join(offered)}."
        )
    for name in pair:
        if name not in offered:
            raise unknown("attribute", name, offered)
    (x, x_classes), (y, y_classes) = (_numbered(attributes[name]) for name in pair)
    identities = np.arange(len(attributes))
    if "identity" in attributes:
        identities, named = pd.factorize(attributes["identity"].replace("", None))
        is_unnamed = identities < 0
        identities[is_unnamed] = len(named) + np.arange(is_unnamed.sum())
    usable = usable & (x >= 0) & (y >= 0)
    cells = x * len(y_classes) + y
    return Stock((pair[0], pair[1]), (x_classes, y_classes), cells, identities, usable)


def _numbered(labels: pd.Series) -> tuple[Array, Array]:
    codes, classes = pd.factorize(labels.replace("", None), sort=True)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InvalidInput(
            f"The attribute {labels.name!r} has {len(classes):,} classes; "
            f"a split needs from 2 to {MAX_CLASSES}."
        )
    return codes, np.array([str(name) for name in classes], dtype=object)


def draw_splits(
    name: str, attributes: pd.DataFrame, settings: BuildSettings, usable: Array | None = None
) -> pa.Table:
    """One row for each graph, label distribution and image. `name` seeds the draws."""
    usable = np.ones(len(attributes), bool) if usable is None else usable
    first = stock_of(attributes, settings.pair, usable)
    # The attributes take turns as x, and so as the cause.
    stocks = first, stock_of(attributes, first.pair[::-1], usable)
    # Seeded by the cause, so that naming the pair the other way round trains nothing new.
    place_of_x, place_of_y = map(attributes.columns.get_loc, first.pair)
    splits = []
    for graph in originals(settings.graphs):
        for number in range(settings.tables):
            partner = number - 1 if number % 2 else number + 1  # the joint with the other cause
            seeded_as = number if place_of_x < place_of_y else partner
            rng = stream("split", name, settings.seed, graph, seeded_as)
            stock = stocks[number % 2]
            rows, network = _draw_rows(rng, stock, graph, settings)
            head = {
                "graph": [graph] * len(rows),
                "table": np.full(len(rows), number),
                "part": np.repeat(PARTS, (settings.train, settings.test)),
                "image": attributes["image"].iloc[rows].astype(str).tolist(),
            }
            labels = _label_columns(rng, stock, rows, graph, network)
            is_directed = labels["relation"][0] != Relation.NONE
            if is_directed and labels["entropic_relation"][0] == Relation.NONE:
                say(
                    f"{graph}, label distribution {number}: at strength {settings.strength} the "
                    f"entropic gap is under {entropic.MIN_GAP} bit. It keeps its graph's relation."
                )
            splits.append(pa.table(head | labels))
    return with_mirrors(pa.concat_tables(splits), settings.graphs)


def _draw_rows(
    rng: RandomState, stock: Stock, graph: str, settings: BuildSettings
) -> tuple[Array, LabelNetwork | None]:
    sizes = settings.train, settings.test
    parts = stock.deal(rng, settings.train / sum(sizes))
    for part, rows, size in zip(PARTS, parts, sizes, strict=True):
        if len(rows) < size:
            raise InvalidInput(
                f"The {part} part needs {size:,} images and has {len(rows):,} to draw on, as no "
                "identity may be in both parts. Lower --train and --test."
            )
    if graph == NATURAL:
        return np.concatenate([rows[:size] for rows, size in zip(parts, sizes, strict=True)]), None
    supply = np.stack([stock.counts(stock.cells[rows]) for rows in parts])
    network, cells = _draw_labels(rng, stock, supply, graph, settings)
    matched = [_match(stock, rows, wanted) for rows, wanted in zip(parts, cells, strict=True)]
    return np.concatenate(matched), network


def _draw_labels(
    rng: RandomState, stock: Stock, supply: Array, graph: str, settings: BuildSettings
) -> tuple[LabelNetwork, list[Array]]:
    """The first network that shows its graph and fits the supply, and each part's cells."""
    least_use, shortage = np.inf, ""
    rounds = (FOLLOWS_CAUSE, *FOLLOWS_CAUSE_IF_NEEDED) if graph == "G4" else (FOLLOWS_CAUSE,)
    for follows_cause in np.repeat(rounds, ATTEMPTS):
        network = draw_network(rng, graph, stock.shape, settings.strength, follows_cause)
        if not _shows_graph(network.joint, graph, settings.strength):
            continue
        x, y = network.sample(rng, settings.train + settings.test)
        cells = np.split(x * stock.shape[1] + y, [settings.train])
        demand = np.stack([stock.counts(part) for part in cells])
        if not _shows_graph(demand.sum(axis=0) / demand.sum(), graph, settings.strength):
            continue
        use = demand / np.maximum(supply, 0.5)  # an empty cell is the tightest, yet finite
        if use.max() <= MAX_CELL_USE:
            if follows_cause != FOLLOWS_CAUSE:
                say(
                    f"In G4, {stock.pair[1]} follows {stock.pair[0]} with probability "
                    f"{follows_cause}, as the usual {FOLLOWS_CAUSE} hid the direction."
                )
            return network, cells
        if use.max() < least_use:
            least_use, shortage = use.max(), _shortage(stock, demand, supply, use)
    if shortage:
        raise InvalidInput(f"No label distribution for {graph} fits these images. {shortage}")
    advice = "Raise --strength or --train."
    if stock.shape[0] == 2 and settings.strength >= DEFAULT_STRENGTH:
        advice = "An effect that always follows two classes only renames them: lower --strength."
    raise InvalidInput(
        f"No label distribution from {stock.pair[0]} to {stock.pair[1]} shows {graph} "
        f"clearly enough at strength {settings.strength}. {advice}"
    )


def _shows_graph(joint: Array, graph: str, strength: float) -> bool:
    if graph == "G3" or strength == 0:
        return True
    # Information falls with the square of each link's strength, so the margins must fall too.
    scale = min(1, strength / DEFAULT_STRENGTH) ** 2
    if graph == "G6":
        return mutual_information(joint) > MIN_CONFOUNDING * scale**2
    return entropic.gap(joint) >= entropic.MIN_GAP * scale


def _shortage(stock: Stock, demand: Array, supply: Array, use: Array) -> str:
    """Names the cell of which a draw would use the greatest share."""
    at = part, x, y = np.unravel_index(use.argmax(), use.shape)
    advice = f"Lower --train and --test to about {MAX_CELL_USE / use[at]:.0%} of their sizes"
    if supply[at] < 2:
        advice = "Leave a rare class out with --map ATTRIBUTE:CLASS= when you import the table"
    return (
        f"In the nearest draw, the cell {stock.pair[0]} = {stock.classes[0][x]!r} and "
        f"{stock.pair[1]} = {stock.classes[1][y]!r} runs out: the {PARTS[part]} part needs "
        f"{demand[at]:,} images and may use {MAX_CELL_USE:.0%} of {supply[at]:,}. "
        f"{advice}, or choose another --pair."
    )


def _match(stock: Stock, rows: Array, wanted: Array) -> Array:
    """Give the k-th label of each cell the k-th image of that cell."""
    held = stock.cells[rows].astype(np.int16)  # NumPy sorts 16 bits in linear time
    order = held.argsort(kind="stable")
    turn = pd.Series(wanted).groupby(wanted).cumcount().to_numpy()
    return rows[order[held[order].searchsorted(wanted) + turn]]


def _label_columns(
    rng: RandomState, stock: Stock, rows: Array, graph: str, network: LabelNetwork | None
) -> dict[str, Array | list[str]]:
    x, y = np.divmod(stock.cells[rows], stock.shape[1])
    bits = entropic.gap(stock.counts(stock.cells[rows]))
    found = entropic.direction(bits) if network else entropic.direction_beyond_chance(x, y, rng)
    return {
        "x": stock.classes[0][x],
        "y": stock.classes[1][y],
        "attribute_x": [stock.pair[0]] * len(rows),
        "attribute_y": [stock.pair[1]] * len(rows),
        "relation": np.full(len(rows), int(GRAPHS[graph].relation if network else found)),
        "entropic_relation": np.full(len(rows), int(found)),
        "strength": np.full(len(rows), round(abs(bits), 4)),
        "label_table": [_as_json(stock, network) if network else "", *[""] * (len(rows) - 1)],
    }


def _as_json(stock: Stock, network: LabelNetwork) -> str:
    """By attribute and not by x and y, so that it holds for the swapped split too."""
    factors = {"p(z)": network.z, "p(a|z)": network.x, "p(b|z,a)": network.y}
    named = zip("ab", stock.pair, stock.classes, strict=True)
    return json.dumps(
        {key: {"attribute": name, "classes": classes.tolist()} for key, name, classes in named}
        | {key: factor.round(6).tolist() for key, factor in factors.items()}
    )
