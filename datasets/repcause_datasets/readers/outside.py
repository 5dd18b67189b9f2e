"""Other people's datasets: how each is downloaded, and how it is read from a user's copy."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa

from repcause_datasets.readers import casia, light_tunnel, paper, tuebingen


@dataclass(frozen=True)
class OutsideReader:
    download: Callable[[], pa.Table]
    read: Callable[..., pa.Table]  # takes a path and, for a table of attributes, a `ColumnMap`


# An entry of the catalog names its own in `reader`.
READERS = {
    "paper": OutsideReader(paper.download, paper.read_checkout),
    "casia": OutsideReader(casia.download, casia.read_annotations),
    "tuebingen": OutsideReader(tuebingen.download, tuebingen.read_checkout),
    "light-tunnel": OutsideReader(light_tunnel.download, light_tunnel.read_checkout),
}
