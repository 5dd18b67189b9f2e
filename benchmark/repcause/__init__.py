"""Tell cause from effect between two learned representations, and compare methods that do."""

from repcause.api import compare, evaluate, infer, method, predictions
from repcause.protocol import CausalMethod, UnsupportedShape
from repcause.score_method import ScoreMethod
from repcause.verdict import Verdict
from repcause_datasets.errors import RepcauseError
from repcause_datasets.managing.loading import load
from repcause_datasets.managing.split_images import SplitImages
from repcause_datasets.recipes import TaskSource
from repcause_datasets.tasks import Relation, TaskSet

__all__ = [
    "CausalMethod",
    "Relation",
    "RepcauseError",
    "ScoreMethod",
    "SplitImages",
    "TaskSet",
    "TaskSource",
    "UnsupportedShape",
    "Verdict",
    "compare",
    "evaluate",
    "infer",
    "load",
    "method",
    "predictions",
]
