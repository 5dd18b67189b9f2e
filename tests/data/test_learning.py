from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from data.samples import flag_table, write_flags
from repcause_datasets.errors import InvalidInput
from repcause_datasets.files import home
from repcause_datasets.managing import loading
from repcause_datasets.managing.builds import open_source
from repcause_datasets.representations.encoders import training
from repcause_datasets.representations.encoders.training import AttributeNetwork
from repcause_datasets.representations.items.images import ImageFolder
from repcause_datasets.representations.learning import learn
from repcause_datasets.representations.settings import ARCHITECTURES, NATURAL, BuildSettings
from repcause_datasets.store import parquet

TINY = BuildSettings(graphs=("G1",), tables=1, train=65, test=30, size=16, epochs=4, kept_epochs=3)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flags")
    write_flags(folder, flag_table())
    flag_table().to_csv(folder / "flags.csv", index=False)
    return folder


@pytest.fixture
def flags(folder):
    return ImageFolder("flags", flag_table(), folder)


@pytest.fixture
def epochs_trained(monkeypatch):
    trained, train = [], training._Run.train

    def counted(run, epoch):
        trained.append(epoch)
        train(run, epoch)

    monkeypatch.setattr(training._Run, "train", counted)
    return trained


def test_one_command_goes_from_a_folder_to_representations(data, folder):
    printed = data(
        *(
            "build",
            "flags-representations",
            "--images",
            folder,
            "--attributes",
            folder / "flags.csv",
        ),
        *("--architecture=cnn", "--size=16", "--train=40", "--test=30", "--tables=1", "--dim=5"),
        *("--epochs=11", "--every-epoch", "--with-train"),
    )
    label = loading.fetch("flags-representations").label
    assert printed.endswith(f"repcause run --track consistency --dataset {label}\n")
    tasks = loading.load(label)
    assert tasks.x.shape == tasks.y.shape == (6 * 11, 30, 5)
    assert loading.load("flags-train-representations").x.shape == (6 * 11, 40, 5)
    assert len(loading.load("flags-splits")) == 6 * 70
    assert tasks.relation[::11].tolist() == [1, 2, 0, 1, 2, 0]


def test_an_encoder_learns_its_own_attribute_row_for_row(flags):
    learned = learn(flags, replace(TINY, epochs=40, kept_epochs=1))
    task, held_out = parquet.tasks_from_table(learned.test), learned.splits.to_pandas()[65:]
    assert task.meta.loc[0, ["epoch", "accuracy_x", "accuracy_y"]].tolist() == [40, 1, 1]
    for values, labels in [(task.x[0], held_out["x"]), (task.y[0], held_out["y"])]:
        distances = np.linalg.norm(values[:, None] - values, axis=2)
        is_same = labels.to_numpy()[:, None] == labels.to_numpy()
        assert distances[is_same].mean() < distances[~is_same].mean() / 3


def test_a_swap_trains_nothing_more(flags, epochs_trained):
    straight = parquet.tasks_from_table(learn(flags, TINY).test)
    swapped = parquet.tasks_from_table(learn(flags, replace(TINY, graphs=("G2",))).test)
    assert epochs_trained == [1, 2, 3, 4] * 2
    assert swapped.meta["id"].tolist() == ["flags-G2-0-002", "flags-G2-0-003", "flags-G2-0-004"]
    np.testing.assert_array_equal([swapped.x, swapped.y], [straight.y, straight.x])
    assert swapped.meta["accuracy_x"].tolist() == straight.meta["accuracy_y"].tolist()


def test_an_interrupted_build_resumes_to_the_same(flags, epochs_trained, move_home, monkeypatch):
    whole = learn(flags, TINY).test
    move_home()
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    epochs_trained.clear()
    keep = training._Run.keep

    def interrupted(run, epoch):
        if len(epochs_trained) == 7:  # in the second encoder's third epoch
            raise KeyboardInterrupt
        keep(run, epoch)

    monkeypatch.setattr(training._Run, "keep", interrupted)
    with pytest.raises(KeyboardInterrupt):
        learn(flags, TINY)
    epochs_trained.clear()
    assert learn(flags, TINY).test.equals(whole)
    assert epochs_trained == [3, 4]


def test_work_is_reused_only_for_the_same_settings_and_images(tmp_path, epochs_trained):
    write_flags(tmp_path, flag_table())
    flags, settings = ImageFolder("flags", flag_table(), tmp_path), replace(TINY, epochs=1)
    learned = learn(flags, settings)
    next((home() / "builds").iterdir()).write_bytes(b"cut short")
    assert learn(flags, settings).test.equals(learned.test)
    assert len(epochs_trained) == 3
    learn(flags, replace(settings, dim=4))
    Image.new("RGB", (16, 16)).save(tmp_path / learned.splits["image"][0].as_py())
    learn(flags, settings)
    assert len(epochs_trained) == 7


def test_rendered_shapes_as_they_come():
    source = open_source("shapes")
    settings = replace(TINY, pair=source.settings.pair, graphs=(NATURAL,), train=9, test=5, size=24)
    tasks = parquet.tasks_from_table(learn(source, settings).test)
    assert tasks.x.shape == (3, 5, 8)
    assert set(tasks.meta["graph"]) == {NATURAL}


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_architecture_gives_the_chosen_size(architecture):
    with torch.device("meta"):  # shapes without values, so that no weights are drawn
        encoder = AttributeNetwork(architecture, (28, 56, 1), dim=6, classes=3)
        values, scores = encoder(torch.zeros((2, 28, 56, 1), dtype=torch.uint8))
    assert (values.shape, scores.shape) == ((2, 6), (2, 3))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["shapes"], "SOURCE-splits or SOURCE-representations"),
        (["shapes-representations", "--architecture", "resnet"], "Did you mean"),
        (["shapes-representations", "--device", "abacus"], "device 'abacus'"),
        (["shapes-representations", "--dim", 4096, "--every-epoch"], "the limit is"),
        (["shapes-representations", "--size", 1024, "--tables", 1], "8 GB"),
        (["shapes-representations", "--images", "."], "renders its own"),
        (["casia-representations"], "--images PATH"),
        (["mine-splits"], "--attributes FILE"),
        (["../up-splits"], "cannot name a dataset"),
    ],
)
def test_a_build_that_cannot_work_says_why(data, arguments, cause):
    with pytest.raises(InvalidInput, match=cause):
        data("build", *arguments)


def test_a_checkpoint_whose_end_was_zeroed_is_trained_again(flags, epochs_trained):
    whole = learn(flags, TINY).test
    file = min((home() / "builds").iterdir())
    file.write_bytes(file.read_bytes()[:-200] + bytes(200))
    epochs_trained.clear()
    assert learn(flags, TINY).test.equals(whole)
    assert epochs_trained == [1, 2, 3, 4]


def test_a_build_asks_for_white_and_reuses_no_work_of_another(
    data, tmp_path, monkeypatch, epochs_trained
):
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    table, folder = flag_table(), tmp_path / "me/flags"
    write_flags(folder, table)
    table.to_csv(folder / "flags.csv", index=False)
    for image in table["image"]:
        Image.open(folder / image).convert("F").save(folder / image, "TIFF")
    data("import", "flags-attributes", "~/flags/flags.csv")
    with pytest.raises(InvalidInput, match="Pass the value of white"):
        data("build", "flags-representations", "--images=~/flags", "--train=40", "--test=30")
    options = "--images=~/flags", "--attributes=~/flags/flags.csv", "--train=40", "--test=30"
    data("build", "flags-splits", *options, "--tables=1", "--white=255")
    for white in (255, 1000, 255):
        learn(open_source("flags", folder, white=white), replace(TINY, epochs=1))
    assert len(epochs_trained) == 4
