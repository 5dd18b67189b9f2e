from repcause.inference import pairing, preparing


def read_pair(x, y):
    """The two matrices, and the notes."""
    x, y, *_ = pairing.read_pair(x, y, {}, notes := [])
    return x, y, notes


def through_probes(x, y, labels, notes):
    return preparing.through_probes(*pairing.read_pair(x, y, labels, [])[:3], notes)


def classes_of(given, name, rows, notes):
    side = [row / 3 for row in range(rows)]
    *_, labels, _ = pairing.read_pair(side, side, {"x": given}, [])
    return preparing.classes_of(labels["x"], name, notes)
