import pytest

import repcause
from plugins import CONSTANT, LEARNED, LEARNED_FIT, ONE_JOB, submission
from repcause.plugins.finding import find

SOFTMAX = "odds = np.exp(logits); return odds / odds.sum(1, keepdims=True)"
CENTRES_ONCE = "logits = x[:, :3, 0] - vars(self).setdefault('mean', x[:, :3, 0].mean(0))"
ONLY = "if {{x.shape[2], y.shape[2]}} != {{{}}}: raise repcause.UnsupportedShape('Fixed')"
PEEKS = "repcause.TaskSource(families=['linear'])"


def failures(ran):
    return [line for line in ran.out.splitlines() if line.startswith("FAIL")]


@pytest.mark.slow
def test_a_new_submission_passes_and_is_shown_beside_the_published_records(command, tmp_path):
    assert command("new", "idea").status == 0
    assert "# seen = [" in (tmp_path / "submissions/idea/submission.toml").read_text()
    assert find("submissions/idea").about.seen is None  # nobody is blind by default
    checked = command("check", "submissions/idea")
    assert checked.status == 0
    assert "swap of x and y: the answer is mirrored" in checked.out
    ran = command("run", "submissions/idea", *ONE_JOB)
    assert ran.status == 0
    assert all(text in ran.out for text in ("← this run", "ncinet", "published"))
    assert "exists already" in command("new", "idea").err
    assert "installed method" in command("new", "RECI").err


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ({"toml": "requirements = ['no-such-package']"}, "no-such-package is missing"),
        ({"toml": "requirements = ['numpy<1']"}, "numpy<1 is needed"),
        ({"toml": "seen = ['Synthetic', 'probe']"}, "'probe@1'. Did you mean 'probes@1'?"),
        ({"toml": "seen = 'synthetic@9'"}, "seen: Unknown dataset 'synthetic@9'"),
        ({"fit": "import no_such_module"}, "No module named 'no_such_module'"),
        ({"fit": PEEKS}, "held-out family (linear)"),
        ({"fit": "repcause.load('synthetic')", "toml": "division = 'open'"}, "loads the dataset"),
        ({"predict": "return np.ones((len(x), 2)) / 2"}, "shape (30, 2)"),
        (
            {"fit": "self.p = np.random.dirichlet([1] * 3)", "predict": "return [self.p] * len(x)"},
            "same seed",
        ),
        ({"predict": f"logits = x[:, :3, 0] - x[:, :3, 0].mean(0); {SOFTMAX}"}, "other tasks"),
        ({"predict": f"{CENTRES_ONCE}; {SOFTMAX}"}, "other tasks"),
        ({"predict": "x *= 2; return np.full((len(x), 3), 1 / 3)"}, "in place"),
        ({"predict": f"logits = x[:, :3, 0] / x.std(1)[:, :1]; {SOFTMAX}"}, "a constant column"),
        ({"predict": f"logits = x[:, 0] @ np.ones((8, 3)); {SOFTMAX}"}, "With 1 and 1 columns"),
        ({"fit": "assert source.dim <= 8"}, "In a fit on embeddings"),
        ({"predict": f"assert x.shape == y.shape; {CONSTANT}"}, "With 1 and 3 columns"),
        ({"predict": f"{ONLY.format(8)}\n{CONSTANT}"}, "With 1 and 1 columns"),
    ],
)
def test_each_breach_is_the_one_failure_reported(command, tmp_path, code, message):
    ran = command("check", submission(tmp_path, **code))
    assert ran.status == 1
    (failure,) = failures(ran)
    assert message in failure


def test_a_method_may_keep_to_the_dimension_of_its_fit(command, tmp_path):
    predict = f"{ONLY.format('self.dim')}\n{CONSTANT}"
    assert (
        command("check", submission(tmp_path, fit="self.dim = source.dim", predict=predict)).status
        == 0
    )


def test_the_open_division_may_draw_on_any_family_and_asymmetry_is_only_noted(command, tmp_path):
    method = submission(
        tmp_path, fit=f"{PEEKS}; {LEARNED_FIT}", predict=LEARNED, toml="Division = 'Open'"
    )
    ran = command("check", method)
    assert ran.status == 0
    assert "note  row order: Probabilities differ" in ran.out


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("autors = []", "autors: unknown key"),
        ("division = 'best'", "'standard', 'open' or 'control'"),
        ("seen = false", "seen: Input should be a valid list"),
        ("needs_held_out = true", "only a control may set needs_held_out"),
        ("authors = [", "not valid TOML"),
        (
            "[[weights]]\nrepository = 'a/b'\ncommit = 'main'\nfile = '../w'",
            "inside the repository",
        ),
    ],
)
def test_bad_metadata_is_named(command, tmp_path, toml, message):
    ran = command("check", submission(tmp_path, toml=toml))
    assert (ran.status, message in ran.err, "submission.toml" in ran.err) == (1, True, True)


def test_two_methods_keep_their_own_helpers_in_one_process(tmp_path):
    levels = []
    for name in ("a", "b"):
        folder = submission(tmp_path, name, helper=f"NAME = '{name}'")
        code = (folder / "method.py").read_text().replace("= level", "= helper.NAME * level")
        (folder / "method.py").write_text(f"import helper\n{code}")
        levels.append(repcause.method(folder, level=2, device="cpu").level)
    assert levels == ["aa", "bb"]


def test_a_helper_imported_late_is_still_the_methods_own(tmp_path):
    fit = "import helper, lib.deep; self.found = helper.NAME + lib.deep.NAME"
    methods = []
    for name in "ab":
        folder = submission(tmp_path, name, fit=fit, helper=f"NAME = '{name}'")
        (folder / "lib").mkdir()
        (folder / "lib/deep.py").write_text(f"NAME = '{name}'")
        methods.append(repcause.method(folder))
    for method in methods * 2:
        method.fit(None, 0)
    assert [method.found for method in methods] == ["aa", "bb"]


def test_randomness_drawn_at_import_is_caught(command, tmp_path):
    helper = "import numpy; P = numpy.random.default_rng().dirichlet([1] * 3)"
    method = submission(
        tmp_path,
        fit="import helper; self.p = helper.P",
        predict="return [self.p] * len(x)",
        helper=helper,
    )
    (failure,) = failures(command("check", method))
    assert "same seed" in failure
