"""What a method reads from outside its code: files, modules and environment variables."""

import hashlib
import os
import shutil
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import repcause
from plugins import ONE_JOB, results_in, submission
from repcause.plugins.finding import find
from repcause.running import isolation, runner, workplace
from repcause.running.exams import choose_exams
from repcause.running.readings import seal, unseal
from repcause.running.run import complete
from repcause.storing.folder import OutputFolder
from repcause.storing.recording import Recorder
from repcause_datasets.files import home
from repcause_datasets.seeds import digest

X, Y = np.random.RandomState(0).randn(2, 3, 30, 1)
TASKS = repcause.TaskSet(X, Y, np.array([0, 0, 1]), pd.DataFrame())
OTHER_TASKS = repcause.TaskSet(Y, X, np.array([0, 0, 1]), pd.DataFrame())
ANSWER = "return np.eye(3)[[self.answer] * len(x)]"
# Arrow opens files in compiled code, where Python sees nothing.
UNSEEN = "import pyarrow as pa; self.answer = int(pa.OSFile({}).read())"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Returns the answer of each stored result, and whether any job ran."""
    monkeypatch.chdir(tmp_path)

    def run(method, seeds=1, dataset=TASKS, **settings):
        capsys.readouterr()
        repcause.evaluate(
            method, dataset=dataset, seeds=seeds, out="out", settings=settings, jobs=1
        )
        said = capsys.readouterr().err
        assert not ("during the run" in said and "Nothing to run" in said)
        answers = [int(result.predicted[0]) for result in results_in("out/results")]
        return answers, "Running" in said

    return run


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def method_with(fit, default="1.0", **options):
    file = submission(Path.cwd(), fit=fit, predict=ANSWER, **options) / "method.py"
    file.write_text(file.read_text().replace("level=1.0", f"level={default}"))
    return file.parent


@pytest.mark.parametrize(
    ("fit", "options", "settings"),
    [
        (UNSEEN.format("self.level['a'][0]"), {}, {"level": {"a": ["data/w"]}}),
        (UNSEEN.format("self.level + '/w'"), {"default": "'data'"}, {}),
        (
            UNSEEN.format("os.path.expanduser(self.level)"),
            {"toml": "settings.level='~/data/w'"},
            {},
        ),
        ("self.answer = int(open(os.path.expanduser('~/data/w')).read())", {}, {}),
        ("self.answer = int(open(os.path.abspath('data/w')).read())", {"default": "'data/w'"}, {}),
    ],
)
def test_a_changed_file_is_computed_again(run, tmp_path, monkeypatch, fit, options, settings):
    monkeypatch.setenv("HOME", str(tmp_path))
    method = method_with(fit, **options)
    write("data/w", "1")
    assert run(method, **settings) == ([1], True)
    write("data/w", "1")
    write("data/._w", "a sidecar of macOS")
    assert run(method, **settings) == ([1], False)
    write("data/w", "2")
    assert run(method, seeds=2, **settings) == ([2, 2], True)


@pytest.mark.parametrize(
    ("path", "default"),
    [
        ("os.path.expanduser('~/ck/w.safetensors')", "1.0"),
        ("os.environ['WEIGHTS']", "1.0"),
        ("os.environ['WEIGHTS'][:2] + '/w.safe' + 'tensors'", "1.0"),
        ("self.level + '.safe' + 'tensors'", "'ck/w'"),
        ("open(self.level).read()", "'config.json'"),
    ],
)
def test_weights_that_only_compiled_code_opens_count_wherever_they_are_named(
    run, monkeypatch, path, default
):
    monkeypatch.setenv("WEIGHTS", "ck" if "[:2]" in path else "ck/w.safetensors")
    monkeypatch.setenv("HOME", str(Path.cwd()))
    write("config.json", "ck/w.safetensors")
    method = method_with(UNSEEN.format(path), default)
    for answer in (1, 2):
        write("ck/w.safetensors", str(answer))
        assert run(method) == ([answer], True)


@pytest.mark.parametrize(
    ("fit", "default"),
    [
        ("import glob; self.answer = len(glob.glob(self.level % 'n'))", "'ck/*.%spy'"),
        ("import pathlib; self.answer = 1 + pathlib.Path(self.level % 2).exists()", "'ck/%d.npy'"),
        ("self.answer = str(os.listdir('ck')).count('npy'); open(f'ck/{seed}.log', 'a')", "'ck'"),
    ],
)
def test_a_new_file_counts_where_a_method_looks_for_one(run, fit, default):
    write("ck/1.npy", "")
    method = method_with(fit, default)
    assert [run(method), run(method)] == [([1], True), ([1], False)]
    write("ck/2.npy", "")
    assert run(method) == ([2], True)


def test_a_path_that_appears_outdates_every_dataset_and_its_removal_brings_them_back(run):
    method = method_with("self.answer = int(os.path.exists(self.level))", "'flag'")
    run(method)
    assert run(method, dataset=OTHER_TASKS) == ([0, 0], True)
    write("flag", "")
    assert run(method) == ([1], True)
    Path("flag").unlink()
    assert run(method, dataset=OTHER_TASKS) == ([0], False)


@pytest.mark.parametrize(
    "read", ["self.answer = int(open(self.level).read())", UNSEEN.format("self.level")]
)
def test_a_change_in_mid_run_leaves_no_seed_from_before_it(run, read, tmp_path):
    edit = f"os.system('cd {tmp_path}; test -e edited || echo 2 > w; touch edited')"
    write("w", "1")
    assert run(method_with(f"{read}\n{edit}", "'w'"), seeds=2) == ([2, 2], True)


def test_a_file_that_keeps_changing_is_named(run, tmp_path):
    write("w", "1")
    fit = f"self.answer = int(open('w').read(1)); os.system('echo >> {tmp_path}/w')"
    with pytest.raises(repcause.RepcauseError, match="reads the path w, which keeps changing"):
        run(method_with(fit, "'w'"))
    assert results_in("out/results") == []


@pytest.mark.parametrize(
    ("fit", "default"),
    [
        ("open(self.level, 'a').write(str(seed))", "'log'"),
        ("open(f'{self.level}/{seed}', 'w').write('1')", "'logs'"),
        ("os.system(f'echo {seed} >> {self.level}')", "'log'"),
        ("pass", "['.', '/', 'out', '', 'long' * 2000]"),
    ],
)
def test_what_a_method_or_the_run_writes_outdates_nothing(run, fit, default):
    write("logs/old", "")
    method = method_with(f"self.answer = 1; {fit}", default)
    assert [run(method, seeds=2), run(method, seeds=2)] == [([1, 1], True), ([1, 1], False)]


SAVES = """
import pyarrow as pa
self.answer = int(os.path.exists('ck/old'))
os.makedirs('ck', exist_ok=True)
for name in ('model.pt', 'ck/model.pt'):
    with pa.OSFile(name, 'w') as file:
        file.write(str(seed).encode())
"""


@pytest.mark.parametrize("default", ["1.0", "['model.pt', 'ck/model.pt']", "'ck/new.pt'"])
def test_each_job_saves_into_a_folder_of_its_own_which_is_kept(run, default):
    for name in ("model.pt", "ck/model.pt", "ck/old"):
        write(name, "the caller's")
    method = method_with(SAVES, default)
    assert [run(method, seeds=2), run(method, seeds=2)] == [([0, 0], True), ([0, 0], False)]
    assert {Path(name).read_text() for name in ("model.pt", "ck/model.pt")} == {"the caller's"}
    kept = [file for file in Path("out/logs").glob("*/**/*") if file.is_file()]
    assert [file.name for file in kept] == ["model.pt"] * 4
    assert len({file.read_text() for file in kept}) == 2


@pytest.mark.parametrize("named_by", ["'ck'", "'.'", "'config.json'"])
def test_seeds_that_save_into_a_folder_of_the_callers_never_see_each_others_files(run, named_by):
    for name in ("ck/model.pt", "ck/count"):
        write(name, "1")
    write("config.json", '{"out": "ck"}')
    fit = """
        import pyarrow as pa
        os.path.isfile(self.level) and open(self.level).read()
        self.answer = int(open('ck/count').read()) + os.path.exists('ck/new')
        for name in ('ck/count', 'ck/new'):
            open(name, 'w').write('0')
        pa.OSFile('ck/model.pt', 'w').write(b'0')
    """
    method = method_with(fit, named_by)
    assert [run(method, seeds=2), run(method, seeds=2)] == [([1, 1], True), ([1, 1], False)]
    assert [file.read_text() for file in Path("ck").iterdir()] == ["1", "1"]
    assert len(list(Path("out/logs").glob("*/ck/*"))) == 6
    write("ck/count", "2")
    assert run(method) == ([2], True)


def test_a_folder_of_many_files_is_shared_and_watched(run):
    for number in range(workplace.MAX_COPIED_FILES):
        write(f"data/{number}", "1")
    method = method_with(
        "self.answer = int(open('data/0').read()); open('data/new', 'w')", "'data'"
    )
    assert (run(method), Path("data/new").exists()) == (([1], True), True)
    write("data/0", "2")
    assert run(method) == ([2], True)


def test_a_package_in_a_folder_that_a_setting_names_is_watched(run):
    fit = "import sys; sys.path.insert(0, self.level); from lab import part; self.answer = part.A"
    method = method_with(fit, "'libs'")
    write("libs/lab/part.py", "A = 1")
    assert [run(method), run(method)] == [([1], True), ([1], False)]
    write("libs/lab/part.py", "A = 2")
    assert run(method) == ([2], True)


def test_a_quick_run_leaves_the_files_of_a_full_one(run):
    method = method_with("self.answer = 1; open('w', 'w'); open('../w', 'w')")
    for quick in (False, True):
        repcause.evaluate(method, dataset=TASKS, seeds=1, quick=quick, out="out")
    assert len(list(Path("out/logs").glob("**/w"))) == 4


@pytest.mark.parametrize(
    ("file", "path", "setting"),
    [
        ("../w", "self.level", "../w"),
        ("../data/w", "self.level + '/w'", "../data"),
        ("w.txt", "self.level + '.txt'", "w"),
        ("w3.txt", "self.level.format(3)", "w{}.txt"),
        ("w", "self.level + '/w'", "."),
        ("a/b/w", "self.level", "./a/b/w"),
        ("a/w", "self.level[1]", ["a", "a/w"]),
        ("a/v", "'a/v'", ["a/w", "a"]),
        ("mine/table/w", "'table/w'", "unused"),
    ],
)
def test_settings_and_its_own_files_resolve_and_are_watched(run, monkeypatch, file, path, setting):
    Path("project").mkdir()
    monkeypatch.chdir("project")
    method = method_with(f"self.answer = int(open({path}).read())")
    write(file, "1")
    assert [run(method, level=setting), run(method, level=setting)] == [([1], True), ([1], False)]
    write(file, "2")
    assert run(method, level=setting) == ([2], True)


def test_a_path_that_only_the_callers_folder_has_is_pointed_out(command):
    write("w", "1")
    for fit, status in (("open('w')", 1), ("os.path.exists('w')", 0)):
        ran = command("run", method_with(f"self.answer = 1; {fit}"), *ONE_JOB)
        assert (ran.status, "It looked for w, which" in ran.err) == (status, True)


def test_a_module_counts_by_its_logic_and_by_where_it_is_found(run, tmp_path):
    folders = [str(tmp_path / name) for name in ("first", "second")]
    fit = f"import sys; sys.path[:0] = {folders}; from lab import part; self.answer = part.A"
    method = method_with(fit)
    write("second/lab/part.py", "A = 1")
    assert run(method) == ([1], True)
    write("second/lab/part.py", "A = 1  # a comment")
    assert run(method) == ([1], False)
    write("second/lab/part.py", "A = 2")
    assert run(method, seeds=2) == ([2, 2], True)
    write("first/lab/part.py", "A = 0")
    assert run(method) == ([0], True)


def test_a_notebooks_class_follows_a_late_import_from_pythonpath(run, tmp_path, monkeypatch):
    class Late:
        def fit(self, source, seed):
            try:
                self.answer = __import__("lab").A
            except ImportError:
                self.answer = 0

        def predict(self, x, y):
            return np.eye(3)[[self.answer] * len(x)]

    def with_path(folder):
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / folder))
        with closing(isolation.Launchers(False)) as own:
            kept_open = type("Kept", (), {"run": own.run, "close": lambda _: None})
            monkeypatch.setattr(runner, "Launchers", lambda **_: kept_open())
            return run(Late)

    write("a/lab.py", "A = 1")
    write("b/lab.py", "A = 2")
    assert [with_path(folder)[0] for folder in ("none", "a", "b")] == [[0], [1], [2]]


def test_an_instances_arguments_may_name_files(run, tmp_path):
    class Reads:
        def __init__(self, file):
            self.file = file

        def fit(self, source, seed):
            self.answer = self.file.stat().st_size

        def predict(self, x, y):
            return np.eye(3)[[self.answer] * len(x)]

    for size in (1, 2):
        write("w", "x" * size)
        assert run(Reads(tmp_path / "w")) == ([size], True)


@pytest.mark.parametrize(
    "read",
    [
        "os.getenv('LAB_A', 0)",
        "os.environ['LAB_A'] if 'LAB_A' in os.environ else 0",
        "sum(int(os.environ[name]) for name in os.environ if name.startswith('LAB_'))",
    ],
)
def test_a_variable_counts_even_while_it_is_unset(run, monkeypatch, read):
    method = method_with(f"self.answer = int({read}); import shutil; shutil.get_terminal_size()")
    monkeypatch.setenv("COLUMNS", "80")
    assert run(method) == ([0], True)
    monkeypatch.setenv("COLUMNS", "90")  # only a library reads it
    assert run(method) == ([0], False)
    for value in (1, 2):
        monkeypatch.setenv("LAB_A", str(value))
        assert run(method, seeds=value) == ([value] * value, True)


def test_nothing_stored_gives_a_value_or_a_private_path_away(run, tmp_path, monkeypatch):
    write(private := tmp_path / "patients", "1")
    monkeypatch.setenv("LAB_A", str(private))
    method = method_with("self.answer = int(open(self.level).read())", "os.environ['LAB_A']")
    run(method)
    files = [file for folder in (Path("out"), home()) for file in folder.rglob("*")]
    stored = b"".join(file.read_bytes() for file in files if file.is_file())
    hashes = [digest(str(private)), hashlib.sha256(bytes(private)).hexdigest()]
    assert not [text for text in ("patients", *hashes) if text[:16].encode() in stored]
    assert run(method) == ([1], False)
    monkeypatch.setenv("REPCAUSE_HOME", str(tmp_path / "another machine"))
    assert run(method) == ([1], True)


def test_a_method_that_read_nothing_private_stays_current_on_another_machine(run, monkeypatch):
    method = method_with("import filelock; self.answer = int(os.getenv('LAB_A', 1))", "'rbf'")
    run(method)
    monkeypatch.setenv("REPCAUSE_HOME", "another machine")
    assert run(method) == ([1], False)


def test_only_its_own_key_opens_a_seal(monkeypatch, tmp_path):
    sealed = seal("/home/é")
    assert unseal(sealed) == "/home/é"
    monkeypatch.setenv("REPCAUSE_HOME", str(tmp_path))
    assert unseal(sealed) is None


@pytest.mark.parametrize(
    ("file", "statement"),
    [
        ("utils.py", "import utils"),
        ("utils/part.py", "from utils import part as utils"),
        ("src/utils.py", "import sys; sys.path.insert(0, __file__[:-9] + 'src'); import utils"),
    ],
)
def test_a_submissions_helpers_are_its_own_and_so_are_the_callers(
    run, monkeypatch, file, statement
):
    write("caller/utils.py", "A = 0")
    monkeypatch.syspath_prepend("caller")
    monkeypatch.setitem(sys.modules, "utils", None)
    del sys.modules["utils"]
    callers, methods = __import__("utils"), []
    for answer in (1, 2):
        folder = method_with(f"{statement}; self.answer = utils.A", name=f"m{answer}")
        write(folder / file, f"A = {answer}")
        methods.append(repcause.method(folder))
    for method in methods * 2:
        method.fit(None, 0)
    assert [method.answer for method in methods] == [1, 2]
    assert __import__("utils") is callers


def test_damaged_results_are_named_until_their_command_has_run(command, tmp_path):
    np.savez("tasks.npz", x=X, y=Y, relation=[0, 0, 1])
    for name in ("one", "two"):
        command("data", "import", name, "tasks.npz")
    method = submission(tmp_path)
    command("run", method, "--dataset", "one,two", "--seeds", 1, "--out", "out")
    files = sorted(Path("out/results/mine").glob("*.parquet"))
    for file in files:
        os.truncate(file, 500)
    assert "`repcause run mine --dataset one --out out`" in command("leaderboard", "out").err
    ran = command("run", method, "--dataset", "one", "--seeds", 1, "--out", "out")
    assert ran.status == 1
    assert all(f"{file} is damaged" in ran.err for file in files)
    assert "outdated" not in ran.err
    remedy = ran.err.rpartition("compute it again: repcause")[2].split()
    assert command(*remedy, "--seeds", 1).status == 0
    assert len(results_in("out/results")) == 2


def test_a_users_own_files_in_a_record_and_in_the_logs_stay(run):
    method = method_with("self.answer = 1; print('hello')", toml="description = 'First'")
    write("out/results/mine/method.toml", "description = 'My own'")
    run(method)
    (log,) = Path("out/logs").iterdir()
    own = [log, Path("out/results/mine/notes.failed")]
    for file in own:
        write(file, "My own")
    pd.DataFrame({"a": [1]}).to_parquet(table := Path("out/results/mine/notes.parquet"))
    own += [table, Path("out/results/mine/method.toml")]
    before = [file.read_bytes() for file in own]
    exams = choose_exams([], [TASKS], quick=False, dev=False)
    method_with("self.answer = 2", toml="description = 'Second'")
    complete([Recorder(OutputFolder(Path("out")), find(method))], exams, 1, runner.Runner())
    assert [file.read_bytes() for file in own] == before
    shutil.copy(table, next(table.parent.glob("pairs-*")))
    with pytest.raises(repcause.RepcauseError, match="would be replaced"):
        run(method)
