"""Sources and sets of tasks in PyTorch's DataLoader."""

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, IterableDataset, random_split

import repcause
from repcause import TaskSource


class Endless(IterableDataset):
    def __init__(self, source):
        self.source = source

    def __iter__(self):
        self.source = self.source or TaskSource()
        yield from self.source.sample(2)
        yield from self.source.subset(["nn"]).sample(1)


def drawn(dataset, **options):
    """The first value of each task, in two epochs."""
    loader = DataLoader(dataset, batch_size=None, num_workers=2, **options)
    return [float(task.x[0, 0]) for _ in range(2) for task in loader]


@pytest.mark.parametrize("persistent_workers", [False, True])
def test_each_worker_and_epoch_draws_its_own_tasks_by_the_sources_seed(persistent_workers):
    options = {"persistent_workers": persistent_workers, "multiprocessing_context": "fork"}
    first, again, other = (drawn(Endless(TaskSource(seed=s)), **options) for s in (0, 0, 1))
    assert len({*first, *other}) == 24
    assert first == again


@pytest.mark.slow
def test_spawned_workers_draw_what_forked_ones_do():
    def through(context):
        loader = DataLoader(
            [3, 3],
            batch_size=None,
            collate_fn=TaskSource().sample,  # needs no class of this file in the new process
            num_workers=2,
            multiprocessing_context=context,
        )
        return [float(x) for _ in range(2) for tasks in loader for x in tasks.x[:, 0, 0]]

    assert len(set(spawned := through("spawn"))) == 12
    assert spawned == through("fork")


def test_a_source_made_inside_a_worker_follows_pytorchs_seed():
    first, again = (
        drawn(
            Endless(None),
            generator=torch.Generator().manual_seed(0),
            multiprocessing_context="fork",
        )
        for _ in range(2)
    )
    assert (len(set(first)), first) == (12, again)


def test_workers_leave_the_callers_own_draws_as_they_were():
    drawn(Endless(source := TaskSource()), multiprocessing_context="fork")
    np.testing.assert_array_equal(source.sample(3).x, TaskSource().sample(3).x)


def test_a_set_of_tasks_comes_in_batches():
    tasks = TaskSource().sample(10)
    x, y, relation = next(iter(DataLoader(tasks, batch_size=4)))
    assert (x.dtype, relation.dtype) == (torch.float32, torch.int64)
    for batch, whole in ((x, tasks.x), (y, tasks.y), (relation, tasks.relation)):
        np.testing.assert_array_equal(batch, whole[:4])
    assert [len(batch.x) for batch in DataLoader(random_split(tasks, [7, 3])[0], 4)] == [4, 3]
    assert tasks[np.int64(-1)].relation == tasks[torch.tensor(9)].relation == tasks.relation[9]
    assert (len(list(tasks)), type(tasks[[0]])) == (10, repcause.TaskSet)


@pytest.mark.parametrize("meta", [{}, None, {"site": list("abc")}])
def test_a_users_own_set_indexes_and_batches_like_any_other(meta):
    x = np.arange(60.0).reshape(3, 10, 2)
    for sides in (x, list(x)):
        tasks = repcause.TaskSet(sides, sides, [0, 1, 2], meta)
        assert next(iter(DataLoader(tasks, batch_size=3))).x.dtype == torch.float32
        part = tasks[[2, 0]]
        assert [(task.x[0, 0], task.relation) for task in part] == [(40, 2), (0, 0)]
        assert list(part.meta.get("site", [])) == (["c", "a"] if meta else [])


@pytest.mark.parametrize(("recipe", "rows"), [("synthetic", 100), ("probes", 400)])
def test_a_sample_is_as_long_as_the_test_tasks(recipe, rows):
    by_default, stated = TaskSource(recipe).sample(2), TaskSource(recipe).sample(2, rows)
    np.testing.assert_array_equal(by_default.x, stated.x)
