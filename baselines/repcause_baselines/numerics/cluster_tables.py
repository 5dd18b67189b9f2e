"""The table of counts between two sides' clusters, whose numbers are chosen from the data.

The model is a mixture for each side, whose clusters share one covariance, and a table that joins
the two. It starts with too many clusters, and merges those that the likelihood does not pay for.
A side is (tasks, columns, rows) here, and its memberships are (tasks, clusters, rows).
"""

import math

import numpy as np

from repcause_baselines.numerics.arrays import Array, in_batches, standardise, whiten

MAX_CLUSTERS, MAX_COMPONENTS, SHARED_DIRECTIONS = 24, 64, 8
SHUFFLES = 100  # so one independent task in a hundred passes for dependent
STEPS = 4  # of k-means, and of a mixture before and after its mergers
TAIL_DEGREES = 30  # of a cluster's Student distribution
# A real class has parts, so a gap between clusters counts for less than their rows in the table.
WEIGHT_OF_A_GAP, WEIGHT_OF_AN_OVERLAP = 0.15, 0.25
PRICE_OF_A_COLUMN, PRICE_OF_A_CELL = 0.375, 1.3  # what a cluster's parameters cost, in nats
DAMPING = 0.15  # a component with this share of the mean variance keeps half of its weight
FLOOR = 1e-6


def cluster_tables(x: Array, y: Array) -> Array:
    """Expected counts (tasks, x's clusters, y's clusters), with zeros for unused clusters.

    Sides that a test finds independent get one cluster each.
    """
    return in_batches(_tables, x, y, 8000 // x.shape[1])


def _tables(x: Array, y: Array) -> Array:
    tasks, rows, _ = x.shape
    count = int(np.clip(0.8 * math.sqrt(rows), 2, MAX_CLUSTERS))
    (x, x_spreads), (y, y_spreads) = _components(x), _components(y)
    of_x, of_y = _k_means(x * x_spreads, count), _k_means(y * y_spreads, count)
    damped_x, damped_y = _damped(x, x_spreads), _damped(y, y_spreads)
    # Clusters fitted to both sides look dependent in any case, so the test comes before them.
    dependent = _dependent(_with_clusters(damped_x, of_x), _with_clusters(damped_y, of_y))
    x, y, of_x, of_y = (part[dependent] for part in (x, y, of_x, of_y))
    mergers = count
    if max(x.shape[1], y.shape[1]) > SHARED_DIRECTIONS:
        of_x, of_y = _shared_clusters(damped_x[dependent], damped_y[dependent], count)
        mergers = STEPS
    tables = np.zeros((tasks, count, count))
    tables[~dependent, 0, 0] = rows
    tables[dependent], _, _ = _joint_mixture(x, y, of_x, of_y, mergers)
    return tables


def _components(side: Array) -> tuple[Array, Array]:
    """The leading principal components with variance 1, and the spreads that they had."""
    side, rows = standardise(side).mT, side.shape[1]
    variances, axes = np.linalg.eigh(side @ side.mT / rows)
    kept = np.clip(rows // 5, 1, MAX_COMPONENTS)
    spreads = np.sqrt(variances[:, -kept:, None].clip(min=0) + FLOOR)
    components = axes[:, :, -kept:].mT @ side / spreads
    return components.astype(np.float32), spreads.astype(np.float32)


def _with_clusters(side: Array, members: Array) -> Array:
    """The columns, and clusters scaled as in Pearson's χ². A wide side's own clusters are poor."""
    shares, weight = members.mean(axis=2, keepdims=True), min(SHARED_DIRECTIONS / side.shape[1], 1)
    return np.hstack([side, weight * (members - shares) / np.sqrt(shares + FLOOR)])


def _dependent(x: Array, y: Array) -> Array:
    """Whether the sides covary more than under every shuffle, beyond rounding."""
    rng, rows, y = np.random.RandomState(0), x.shape[2], y.mT.copy()
    shuffles = [rng.permutation(rows) for _ in range(SHUFFLES // 2)]
    inverses = [shuffle.argsort() for shuffle in shuffles]  # so that x and y are treated alike
    strengths = []
    for order in [np.arange(rows), *shuffles, *inverses]:
        cross = x @ y.take(order, axis=1) / rows
        # The singular values' fourth powers, in which a few strong directions stand out.
        strengths.append(np.square(cross @ cross.mT).sum(axis=(1, 2)))
    return strengths[0] > 1.0001 * np.max(strengths[1:], axis=0)


def _damped(components: Array, spreads: Array) -> Array:
    """The weakest components are mostly noise."""
    return (
        components * spreads / np.sqrt(spreads**2 + DAMPING * (spreads**2).mean(1, keepdims=True))
    )


def _shared_clusters(x: Array, y: Array, count: int) -> tuple[Array, Array]:
    """A start for wide sides, whose classes lie in the directions that they share."""
    rows = x.shape[2]
    left, strengths, right = np.linalg.svd(x @ y.mT / rows, full_matrices=False)
    strengths = strengths[:, :SHARED_DIRECTIONS, None]
    along_x, along_y = left.mT[:, :SHARED_DIRECTIONS] @ x, right[:, :SHARED_DIRECTIONS] @ y
    views, starts = [], []
    for side, own, other in ((x, along_x, along_y), (y, along_y, along_x)):
        # Without a row's own pull on the directions, which would make up a dependence.
        view = strengths * own - (side**2).sum(axis=1, keepdims=True) / rows * other
        views.append(whiten(standardise(view.mT), FLOOR).mT.astype(np.float32))
        starts.append(_k_means(strengths * view, count))
    _, of_x, of_y = _joint_mixture(views[0], views[1], starts[0], starts[1], mergers=count)
    return of_x, of_y


def _k_means(points: Array, count: int) -> Array:
    """Memberships of 0 or 1, from the start of k-means++."""
    # Sorted, so that neither the rows' order nor their pairing decides the start.
    order = (points**2).sum(axis=1, keepdims=True).argsort(axis=2)
    ordered = np.take_along_axis(points, order, axis=2)
    nearest, centres = np.full_like(points[:, :1], 1 / FLOOR), []
    for draw in np.random.RandomState(0).rand(count).tolist():
        total = nearest.cumsum(axis=2)
        row = (total >= draw * total[:, :, -1:]).argmax(axis=2, keepdims=True)
        centres.append(np.take_along_axis(ordered, row, axis=2).mT)
        nearest = np.minimum(nearest, _distances(centres[-1], ordered))
    members = _nearest(_distances(np.hstack(centres), points))
    for _ in range(STEPS):
        members = _nearest(_distances(_means(points, members), points))
    return members


def _nearest(distances: Array) -> Array:
    clusters = np.arange(distances.shape[1])[:, None]
    return (distances.argmin(axis=1, keepdims=True) == clusters).astype(np.float32)


def _means(side: Array, members: Array) -> Array:
    return members @ side.mT / (members.sum(axis=2, keepdims=True) + FLOOR)


def _distances(centres: Array, points: Array) -> Array:
    """Squared, from centres (tasks, clusters, columns)."""
    lengths = np.einsum("ncr,ncr->nr", points, points)[:, None]
    return np.maximum(lengths + (centres**2).sum(axis=2, keepdims=True) - 2 * centres @ points, 0)


def _joint_mixture(
    x: Array, y: Array, of_x: Array, of_y: Array, mergers: int
) -> tuple[Array, Array, Array]:
    """The table and both memberships, by expectation-maximisation on uncorrelated columns."""
    table = of_x @ of_y.mT
    for step in range(STEPS + mergers + STEPS):
        (fit_x, gaps_x), (fit_y, gaps_y) = _mixture(x, of_x), _mixture(y, of_y)
        prior = table + 0.05  # an empty cell may fill again
        of_x, of_y = fit_x * (prior @ fit_y), fit_y * (prior.mT @ fit_x)
        total = of_x.sum(axis=1, keepdims=True)
        of_x, of_y, table = of_x / total, of_y / total, prior * (fit_x / total @ fit_y.mT)
        if STEPS <= step < STEPS + mergers:
            merge_x = _merger(table, gaps_x, x.shape[1])
            merge_y = _merger(table.mT, gaps_y, y.shape[1])
            of_x, of_y, table = merge_x @ of_x, merge_y @ of_y, merge_x @ table @ merge_y.mT
    return table, of_x, of_y


def _mixture(side: Array, members: Array) -> tuple[Array, Array]:
    """Each row's relative likelihood in each cluster, and the clusters' squared distances."""
    _, dim, rows = side.shape
    sizes, means = members.sum(axis=2, keepdims=True), _means(side, members)
    within = 1.001 * np.eye(dim, dtype=np.float32) - (sizes * means).mT @ means / rows
    sphere = np.linalg.inv(np.linalg.cholesky(within))
    centres = means @ sphere.mT
    # Each row is measured from the mean of the other rows.
    distances = _distances(centres, sphere @ side) * np.square(sizes / (sizes - members + 0.1))
    is_used = sizes >= np.minimum(2, sizes.max(axis=1, keepdims=True))
    logs = np.where(is_used, -(TAIL_DEGREES + dim) / 2 * np.log(TAIL_DEGREES + distances), -np.inf)
    logs = np.maximum(logs - logs.max(axis=1, keepdims=True), -30)  # subnormal numbers are slow
    return np.exp(logs) * is_used, _distances(centres, centres.mT)


def _merger(table: Array, gaps: Array, dim: int) -> Array:
    """The matrix that joins the two rows whose merger loses least, if it saves more than that."""
    tasks, count, _ = table.shape
    sizes, rows = table.sum(axis=2), table.sum(axis=(1, 2))[:, None]
    a, b = np.triu_indices(count, k=1)
    scatter = sizes[:, a] * sizes[:, b] / (sizes[:, a] + sizes[:, b] + FLOOR) * gaps[:, a, b]
    split = _split_entropy(sizes[:, a], sizes[:, b])
    shape_loss = rows / 2 * np.log1p(scatter / rows) - split
    shape_loss *= np.where(shape_loss > 0, WEIGHT_OF_A_GAP, WEIGHT_OF_AN_OVERLAP)
    table_loss = split - _split_entropy(table[:, a], table[:, b]).sum(axis=2)
    both_used = (sizes[:, a] > 0) & (sizes[:, b] > 0)
    losses = np.where(both_used, shape_loss + table_loss, np.inf)
    saved = PRICE_OF_A_COLUMN * dim + PRICE_OF_A_CELL * table.any(axis=1).sum(axis=1)
    merges = (losses.min(axis=1) < saved) & (np.count_nonzero(sizes, axis=1) > 2)
    targets, pair = np.tile(np.arange(count), (tasks, 1)), losses[merges].argmin(axis=1)
    targets[merges, b[pair]] = a[pair]
    return np.eye(count, dtype=np.float32)[targets].mT


def _split_entropy(a: Array, b: Array) -> Array:
    """The nats that it takes to say which of a + b rows are the a."""
    return (a + b) * np.log(a + b + FLOOR) - a * np.log(a + FLOOR) - b * np.log(b + FLOOR)
