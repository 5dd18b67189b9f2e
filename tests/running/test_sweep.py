import pandas as pd
import pytest

from plugins import claim, submission
from repcause.board.document import read_document
from repcause.cli.options import parse_settings, parse_sweep
from repcause.cli.run_report import published_like, side_by_side
from repcause.plugins.loader import construct
from repcause_datasets.errors import InvalidInput

ON_DEV = ["--dev", "--quick", "--dataset", "synthetic"]


def test_a_sweep_sets_its_records_side_by_side_and_apart_from_published_ones(command, tmp_path):
    method = submission(tmp_path, predict="return np.eye(3)[[int(self.level)] * len(x)]")
    ran = command("run", method, *ON_DEV, "--sweep", "level=0,2")
    assert ran.status == 0
    assert set(pd.read_csv("runs/dev/scores.csv")["method"]) == {"mine(level=0)", "mine(level=2)"}
    assert "mine(level=0) is ahead by" in ran.out
    answers = pd.read_csv("runs/dev/scores.csv").query("slice == 'G2' and metric == 'accuracy'")
    assert list(answers["value"]) == [0, 1]
    assert "published," not in ran.out


def test_the_values_of_a_sweep():
    given = ["a=0.1, 1e-3,", "b=[1,2],[3]", "c=rbf,None", "a=2"]
    assert parse_sweep(given) == {"a": [0.1, 0.001, 2], "b": [[1, 2], [3]], "c": ["rbf", None]}


class Typed:
    def __init__(
        self, n=1, on=True, sizes=(1,), kernel="rbf", free=None, gamma: float | str = 1
    ): ...


def received(pair):
    (key,) = settings = parse_settings([pair])
    return construct(Typed, settings, {})[1][key]


@pytest.mark.parametrize(
    ("pair", "value"),
    [
        ("sizes=[False, None]", [False, None]),
        ("sizes={'a': [1]}", {"a": [1]}),
        ("sizes=(1, 2)", (1, 2)),
        ("on=False", False),
        ("n='auto'", "auto"),
        ("kernel=3d", "3d"),
        ("free=2024/best.pt", "2024/best.pt"),
        ("gamma=scale", "scale"),
    ],
)
def test_a_value_is_read_as_json_or_python_writes_it(pair, value):
    assert received(pair) == value


@pytest.mark.parametrize(
    "pair",
    ["sizes=[1,2", "sizes=[a,b]", "sizes=1,2", "on=no", "n=1e-3x", "n=", "free=0,5", "kernel='a"],
)
def test_a_value_that_does_not_parse_is_refused_by_name(pair):
    with pytest.raises(InvalidInput, match=pair.partition("=")[0]):
        received(pair)


def test_a_sweep_reads_each_value_as_set_does(command, tmp_path):
    assert parse_sweep(["a=[True, 1],(2, 3),'b,c'"]) == {"a": [[True, 1], (2, 3), "b,c"]}
    ran = command("run", submission(tmp_path), *ON_DEV, "--sweep", "level=1o,2")
    assert (ran.status, "'1o' is no number" in ran.err, "Running" in ran.err) == (1, True, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--sweep", "a=1,2"], "needs --dev"),
        (["--dev", "--sweep", "a"], "takes KEY=V1,V2"),
        (["--dev", "--sweep", "a="], "no value"),
        (["--dev", "--sweep", "a=1,2", "--set", "a=3"], "both --set and --sweep"),
        (["--dev", *(f"--sweep={key}=1,2,3,4,5" for key in "abc")], "the limit is 100"),
    ],
)
def test_a_wrong_sweep_is_refused(command, arguments, message):
    ran = command("run", "reci", *arguments)
    assert (ran.status, message in ran.err) == (1, True)


@pytest.mark.parametrize("accuracy", [0.0, 1.0])
def test_a_run_is_told_its_place_among_the_published_records(tmp_path, accuracy):
    (view,) = read_document(claim(tmp_path / "out", submission(tmp_path), accuracy)).standings
    published = published_like(view, ["mine"])
    count = len(published.ranked("standard")) + 1
    place = 1 if accuracy else count
    assert f"this run: place {place} of {count} " in side_by_side(view, published, ["mine"]).plain()


def test_a_record_is_given_one_rank(command, tmp_path):
    own = command("run", submission(tmp_path), "--dataset", "shapes-representations", "--quick").out
    assert (own.count(": place "), "Rank" in own) == (1, False)
    known = command("run", "constant", "--dataset", "shapes-representations", "--quick").out
    assert (": place " in known, known.count("Rank")) == (False, 1)
