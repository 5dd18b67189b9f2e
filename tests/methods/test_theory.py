"""Each method on a case where its theory gives the answer, in both orders."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.interpolate import CubicSpline
from scipy.stats import zscore
from sklearn.linear_model import Ridge

import repcause
from repcause.plugins.finding import installed_names
from repcause_baselines.learned.ncinet import explained_share, ridge_errors
from repcause_baselines.numerics.arrays import standardise
from repcause_baselines.numerics.neural import Dropout
from repcause_baselines.numerics.table_method import TableMethod


def random_linear_map(rng):
    x = rng.randn(300, 20) @ rng.randn(20, 20)
    return x, x @ rng.randn(20, 20)


def deterministic_curve(rng):
    x = rng.rand(200, 2)
    return x, x**3


def additive_noise(rng):
    x = rng.uniform(-1, 1, (200, 2))
    return x, x**2 @ np.array([[1, 0.3], [-0.3, 1]]) + 0.1 * rng.randn(200, 2)


def noise_that_grows(rng):
    x = rng.uniform(-1, 1, (600, 1))
    return x, np.sin(4 * x) + 0.15 * (1.2 + x) * rng.randn(600, 1)


def deterministic_scalars(rng):
    x = rng.rand(300, 1)
    return x, np.tanh(4 * (x - rng.rand()))


def monotone_with_little_noise(rng):
    x = rng.rand(300, 1)
    return x, np.exp(rng.uniform(2, 4) * (x - 1)) + 0.02 * rng.randn(300, 1)


def linear_with_uniform_noise(rng):
    x = rng.uniform(-1, 1, (1500, 3))
    return x, x @ rng.randn(3, 2) + rng.uniform(-1, 1, (1500, 2))


def linear_groups(rng, noise, causes, edges_within, edges_between):
    """A random linear graph over the noise's columns, of which the first are one group."""
    is_cause = np.arange(noise.shape[1]) < causes
    chances = np.where(is_cause[:, None] == is_cause, edges_within, edges_between)
    weights = rng.uniform(0.3, 0.7, chances.shape) * rng.choice([-1, 1], chances.shape)
    weights = np.triu(weights * (rng.rand(*chances.shape) < chances), k=1)
    values = noise @ np.linalg.inv(np.eye(len(weights)) - weights)
    return values[:, is_cause], values[:, ~is_cause]


def non_gaussian_groups(rng):
    """Each noise is a power of a Gaussian, with lighter or heavier tails."""
    noise = rng.randn(2000, 8)
    noise = np.sign(noise) * np.abs(noise) ** rng.choice([0.5, 0.8, 1.2, 2], 8)
    return linear_groups(rng, noise, 3, edges_within=1, edges_between=1)


def sparse_gaussian_groups(rng):
    return linear_groups(rng, rng.randn(500, 35), 20, edges_within=0.1, edges_between=0.5)


def as_clusters(rng, conditionals, shares):
    """Classes that follow the table, each shown as a blob."""
    joint = shares[:, None] * conditionals
    labels = np.divmod(rng.choice(joint.size, 1000, p=joint.ravel()), joint.shape[1])
    return [8 * np.eye(8)[side] + rng.randn(1000, 8) for side in labels]


def noise_of_low_entropy(rng):
    functions = np.eye(8)[rng.randint(8, size=(2, 8))]
    return as_clusters(rng, 0.7 * functions[0] + 0.3 * functions[1], rng.dirichlet(np.full(8, 4)))


def permuted_rows(rng):
    conditionals = np.array([rng.permutation([0.6, 0.25, 0.1, 0.05, 0]) for _ in range(6)])
    return as_clusters(rng, conditionals, rng.dirichlet(np.full(6, 4)))


MODELS = [
    ("trace", random_linear_map),
    ("igci", deterministic_curve),
    ("igci", deterministic_scalars),
    ("reci", additive_noise),
    ("reci", monotone_with_little_noise),
    ("anm", additive_noise),
    ("unscaled-hsic", additive_noise),
    ("bfit", additive_noise),
    ("kcdc", additive_noise),
    ("heci", noise_that_grows),
    ("bqcd", noise_that_grows),
    ("lingam", linear_with_uniform_noise),
    ("lingam", non_gaussian_groups),
    ("vecci", sparse_gaussian_groups),
    ("entropic", noise_of_low_entropy),
    ("uniform-channel", permuted_rows),
]


def test_every_classical_method_is_tried_on_its_papers_model():
    modules = {name: type(repcause.method(name)).__module__ for name in installed_names()}
    assert {name for name in modules if ".classical." in modules[name]} == dict(MODELS).keys()


@pytest.mark.slow
@pytest.mark.parametrize(("name", "case"), MODELS)
def test_a_score_points_from_cause_to_effect(name, case):
    rng, method = np.random.RandomState(0), repcause.method(name)
    x, y = (
        np.array(side, np.float32) for side in zip(*(case(rng) for _ in range(12)), strict=True)
    )
    assert (method.score(x, y) > 0).all()
    rounding = 1e-3 if isinstance(method, TableMethod) else 0  # it works in single precision
    np.testing.assert_allclose(method.score(y, x), -method.score(x, y), atol=rounding)


@pytest.mark.parametrize("name", ["anm", "bfit", "kcdc", "igci"])
def test_a_long_task_is_answered_in_blocks_even_if_its_rows_are_sorted(name):
    x = np.sort(np.random.RandomState(0).rand(1, 20_000, 1), axis=1)
    noise = 0 if name == "igci" else 0.02 * np.random.RandomState(1).randn(*x.shape)
    y = x**3 if name == "igci" else np.cos(6 * x) + noise
    assert repcause.method(name).score(x, y) > 0


def test_anm_judges_residuals_by_their_independence_and_not_by_their_size():
    rng = np.random.RandomState(0)
    x, noise = rng.randn(2, 10, 100, 1)

    def dependence(name, size):
        return repcause.method(name)._dependence(x, size * x * noise)

    np.testing.assert_allclose(dependence("anm", 0.01), dependence("anm", 1))
    assert (dependence("unscaled-hsic", 0.01) < dependence("unscaled-hsic", 1) / 100).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "settings"), [("rcc", {}), ("ncc", {}), ("ncinet", {"steps": 80})]
)
def test_a_learner_finds_the_direction_of_a_map_that_cannot_be_inverted(name, settings):
    source = repcause.TaskSource(families=["bilinear"], dim=3)
    method = repcause.method(name, quick=True, **settings)
    method.fit(source, seed=0)
    tasks = source.sample(300)
    tasks = tasks[tasks.meta["graph"] == "G1"]
    forward = method.predict(tasks.x, tasks.y)
    assert np.mean(forward[:, 1] > forward[:, 2]) > 0.85
    np.testing.assert_allclose(method.predict(tasks.y, tasks.x)[:, [0, 2, 1]], forward, atol=1e-6)


class NoisySplines:
    """Scalar pairs like those of RCC's and NCC's papers, whose causes are mixtures of Gaussians."""

    rows, dim, families = 100, 1, ("spline",)

    def __init__(self):
        self.rng = np.random.RandomState(0)

    def pair(self):
        rng, component = self.rng, self.rng.randint(3, size=self.rows)
        cause = zscore(rng.randn(3)[component] + rng.randn(self.rows))
        curve = CubicSpline(np.linspace(cause.min(), cause.max(), 5), rng.randn(5))
        return cause, zscore(zscore(curve(cause)) + rng.uniform(0, 0.5) * rng.randn(self.rows))

    def sample(self, n, rows):
        pairs = np.array([self.pair() for _ in range(n)], np.float32)[..., None]
        relation = self.rng.choice([1, 2], n)
        relation[::3] = 0
        pairs[relation == 2] = pairs[relation == 2, ::-1]
        pairs[relation == 0, 1] = pairs[relation == 0, 1, ::-1]
        meta = pd.DataFrame({"family": self.families * n})
        return repcause.TaskSet(pairs[:, 0], pairs[:, 1], relation, meta)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rcc", "ncc"])
def test_a_causation_coefficient_finds_the_direction_of_a_noisy_spline(name):
    source, method = NoisySplines(), repcause.method(name, quick=True)
    method.fit(source, seed=0)
    tasks = source.sample(300, source.rows)
    tasks = tasks[tasks.relation != 0]
    arrows = 1 + method.predict(tasks.x, tasks.y)[:, 1:].argmax(axis=1)
    assert np.mean(arrows == tasks.relation) > 0.85


def test_the_ridge_branch_equals_scikit_learn_and_has_the_right_gradient():
    torch.manual_seed(0)
    embedding = torch.randn(1, 12, 5, dtype=torch.float64, requires_grad=True)
    target = torch.randn(1, 12, 2, dtype=torch.float64) + 3
    z, t = embedding[0].detach().numpy(), target[0].numpy()
    z = z / np.linalg.norm(z)
    expected = ((Ridge(alpha=0.05).fit(z, t).predict(z) - t) ** 2).mean(axis=0)
    np.testing.assert_allclose(
        ridge_errors(embedding, target, 0.05)[0].detach(), expected, rtol=1e-6
    )
    assert torch.autograd.gradcheck(lambda e: ridge_errors(e, target, 0.05), embedding)


def test_the_adversary_measures_what_the_code_tells_of_the_family():
    torch.manual_seed(0)
    family = torch.arange(300) % 3
    assert explained_share(torch.eye(3)[family], family) > 0.99
    assert explained_share(torch.nn.functional.normalize(torch.randn(300, 3)), family) < 0.15


def test_the_adversarys_weight_changes_what_is_learned():
    histories = []
    for weight in (0, 10):
        method = repcause.method("ncinet", adversary=weight, steps=4)
        method.fit(repcause.TaskSource(dim=2), seed=0)
        histories.append(method.history[-1])
    assert histories[0]["adversary"] == 0 < histories[1]["adversary"]
    assert histories[0]["classification"] != histories[1]["classification"]


def test_dropout_keeps_the_mean_and_changes_its_mask():
    torch.manual_seed(0)
    layer, ones = Dropout(0.25), torch.ones(100, 100)
    first, second = layer(ones), layer(ones)
    assert (first == 0).float().mean() == pytest.approx(0.25, abs=0.02)
    assert first.mean() == pytest.approx(1, abs=0.03)
    assert not torch.equal(first, second)


def test_the_threshold_separates_small_scores_from_large_ones():
    class Oracle(repcause.ScoreMethod):
        def score(self, x, y):
            return x[:, 0, 0]

    class Source:
        rows = 100

        def sample(self, n, rows):
            scores = np.linspace(-3, 3, n)
            relation = np.where(np.abs(scores) < 1, 0, np.where(scores > 0, 1, 2))
            return repcause.TaskSet(scores[:, None, None], None, relation, None)

    method, probes = Oracle(), np.array([-1.01, -0.99, 0, 0.99, 1.01])[:, None, None]
    with pytest.raises(repcause.RepcauseError, match="Call fit before predict"):
        method.predict(probes, probes)
    method.fit(Source(), seed=0)
    assert method.predict(probes, probes).argmax(axis=1).tolist() == [2, 0, 0, 0, 1]


@pytest.mark.parametrize("name", ["marginals", "dependence"])
def test_a_control_is_blind_to_what_it_must_not_see(name):
    source, method = repcause.TaskSource(dim=3), repcause.method(name, quick=True)
    method.fit(source, seed=0)
    tasks = source.sample(30)
    answer = method.predict(tasks.x, tasks.y)
    unpaired, swapped = method.predict(tasks.x, tasks.y[:, ::-1]), method.predict(tasks.y, tasks.x)
    assert np.allclose(unpaired, answer) == (name == "marginals")
    assert np.allclose(swapped, answer) == (name == "dependence")


@pytest.mark.parametrize("rows", [12, 200])
def test_vecci_finds_an_edge_between_independent_columns_at_its_significance_level(rows):
    values = standardise(np.random.RandomState(0).randn(2000, rows, 8))
    assert repcause.method("vecci")._density(values, 5).mean() == pytest.approx(0.01, abs=0.002)
