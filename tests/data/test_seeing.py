"""Figures of single tasks, and the images of a split."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from torch.utils.data import DataLoader

import repcause
from repcause.cli.data_figures import _task
from repcause_datasets.managing import loading
from repcause_datasets.tasks import standardise


@pytest.fixture
def own_split(command):
    """Of plain images, whose red and green say their two labels."""
    Path("photos").mkdir()
    a, b = np.indices((3, 3, 40)).reshape(3, -1)[:2]
    table = pd.DataFrame({"image": [f"{n}.png" for n in range(len(a))], "a": a, "b": b})
    for image, red, green in table.itertuples(index=False):
        Image.new("RGB", (16, 16), (100 * red, 100 * green, 0)).save(f"photos/{image}")
    table.to_csv("labels.csv", index=False)
    options = "--attributes labels.csv --pair a b --train 30 --test 20 --tables 1"
    ran = command("data", "build", "own-splits", *options.split())
    assert ran.status == 0, ran.err


def test_a_splits_images_come_in_batches_with_their_labels(own_split):
    for graph, (of_x, of_y), relation in (("G1", (0, 1), 1), ("G2", (1, 0), 2)):
        split = repcause.SplitImages("own-splits", graph, images="photos", size=16)
        images, x, y = next(iter(DataLoader(split, batch_size=100)))
        assert (images.shape, split.relation) == ((30, 3, 16, 16), relation)
        shown = (images[:, :, 0, 0] * 2.55).round()
        assert shown[:, of_x].tolist() == [int(split.classes_x[n]) for n in x]
        assert shown[:, of_y].tolist() == [int(split.classes_y[n]) for n in y]


def test_a_split_that_cannot_be_had_is_refused(own_split):
    def refused(message, name="own-splits", graph="G1", **options):
        with pytest.raises(repcause.RepcauseError, match=message):
            repcause.SplitImages(name, graph, **options)

    refused("Give the folder")
    refused("graph must be one of .*G1.*, not .G7", graph="G7")
    refused(r"table must be one of \[0\], not '0'", table="0")
    refused("holds no splits", name="own-attributes")
    Path("photos", repcause.load("own-splits")["image"][0]).unlink()
    refused("1 of its images cannot be read", images="photos")


def test_a_split_is_drawn_by_the_id_of_what_was_learned_from_it(own_split, command):
    options = ["--task", "own-G5-0-020/3", "--figure", "f.svg", "--images", "photos"]
    assert command("data", "show", "own-splits", *options).status == 0
    figure = Path("f.svg").read_text()
    assert all(text in figure for text in ("Y→X, in the graph G5", "x: b", "<image"))


def test_the_ids_of_predictions_draw_what_the_method_was_asked(command):
    x, y = np.random.RandomState(0).randn(2, 2, 20, 2)
    np.savez("tasks.npz", x=x, y=y[..., :1], relation=[1, 0], id=["a/b", "$c$"])
    command("data", "import", "mine", "tasks.npz")
    command("run", "constant", "--dataset", "mine", "--seeds", 1)
    answers = repcause.predictions("constant", "runs/full").set_index("id")
    name = "{dataset}@{version}".format_map(answers.loc["a/b/yx"])
    for task in ("$c$", "a/b/yx"):
        assert command("data", "show", name, "--task", task, "--figure", "f.svg").status == 0
    assert "True relation: Y→X" in Path("f.svg").read_text()
    shown_x, shown_y, _ = _task(loading.fetch(name), "a/b/yx")
    assert (shown_x.shape, shown_y.shape) == ((20, 1), (20, 2))


def test_an_id_may_name_a_part_of_a_tasks_rows():
    dataset = loading.fetch("shapes-representations")
    whole, part = (_task(dataset, f"shapes-G1-2-020{end}")[0] for end in ("", "/3"))
    np.testing.assert_allclose(part, standardise(whole[300:400]), atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("synthetic --task linear-0000", "both --task ID and --figure"),
        ("synthetic --task other --figure f.png", "look like linear-0000"),
        ("synthetic --task linear-0000 --figure f.gif", ".png"),
        ("synthetic --task linear-0000 --figure mine.png", "would be overwritten"),
        ("3dshapes-splits --task other --figure f.png", "as in G1-0"),
    ],
)
def test_a_figure_that_cannot_be_drawn_is_refused(command, arguments, message):
    Path("mine.png").write_text("mine")
    ran = command("data", "show", *arguments.split())
    assert (ran.status, message in ran.err, [*Path().iterdir()]) == (1, True, [Path("mine.png")])
