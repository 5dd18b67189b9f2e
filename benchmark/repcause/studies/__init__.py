"""The studies: each varies one thing, and writes a table and a figure."""

from repcause.studies.kind import Study
from repcause.studies.on_layers import LayerStudy
from repcause.studies.on_natural import Natural
from repcause.studies.on_ncinet import Adversary, Losses
from repcause.studies.on_pools import PoolStudy
from repcause.studies.on_training import Epochs, Overfitting, Varying
from repcause_datasets.representations.settings import ARCHITECTURES

STUDIES: list[Study] = [
    Epochs(),
    Overfitting(),
    Varying("dimension", "dim", "Dimension", (2, 4, 8, 16, 32)),
    Varying("architecture", "architecture", "Architecture", ARCHITECTURES),
    Varying("strength", "strength", "Causal strength", (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)),
    Natural(),
    Adversary(),
    Losses(),
    LayerStudy(),
    PoolStudy(),
]
