"""What the site's pages say, and where their links lead."""

import json
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import repcause
from plugins import claim, submission
from repcause.board.build import rebuild
from repcause.board.collect import collect
from repcause.board.document import read_document
from repcause.board.pages import charts
from repcause.board.pages.for_papers import Panel
from repcause.board.pages.writing import TEMPLATES, render_files
from repcause.storing.folder import OutputFolder
from repcause_datasets.readers.outside.real_pairs.sources import all_sources
from repcause_datasets.store import catalog

SCRIPTS, ADDRESS = Path(__file__).parents[2] / "scripts", "https://example.org/lab/repcause"
PICTURES = json.loads((TEMPLATES / "pictures.json").read_text())
dead_links = runpy.run_path(SCRIPTS / "check_links.py")["dead_links"]


def read(page):
    return BeautifulSoup(page.read_text(), "html.parser")


def test_no_link_of_the_published_site_is_dead(published):
    assert list(dead_links(published, ADDRESS)) == []


@pytest.mark.parametrize(
    "link", ["gone.html", "#gone", "/index.html", "../README.md", f"{ADDRESS}/blob/main/gone.md"]
)
def test_a_dead_link_is_found(board, link):
    (board.parent / "README.md").touch()
    with (board / "index.html").open("a") as page:
        page.write(f'<a href="{link}">')
    assert list(dead_links(board, ADDRESS)) == [f"index.html: {link}"]


def test_the_first_page_is_small_and_submitting_starts_with_the_installation(published):
    page = read(published / "index.html")
    assert (published / "index.html").stat().st_size < 100_000
    assert len(page.select("table")) == 1
    commands = page.select_one("#submit pre").text
    assert commands.index(ADDRESS) < commands.index("install") < commands.index("repcause new")


def test_a_methods_page_credits_the_paper_apart_and_has_every_score(published):
    page = read(published / "pages/method-ncinet.html")
    facts = {term.text: term.find_next("dd").text for term in page.select("dt")}
    assert ("Boddeti" in facts["Paper by"], facts["Implemented by"]) == (
        True,
        "The repcause authors",
    )
    scores = pd.read_csv(published / "scores.csv").query(
        "method == 'ncinet' and metric == 'accuracy' and slice == 'average'"
    )
    shown = {cell.text.strip("°") for cell in page.select(".barred > span:first-child")}
    assert {f"{100 * value:.1f}" for value in scores["value"]} <= shown


def test_no_page_cites_a_commit_that_a_result_stored(published):
    records = collect(OutputFolder(published)).records.values()
    commits = {of.commit[:7] for record in records for of in record.provenances} - {""}
    pages = [*published.glob("pages/*"), published / "index.html", published / "README.md"]
    text = "".join(page.read_text() for page in pages)
    assert commits
    assert [commit for commit in commits if commit in text] == []


def test_only_shipped_data_is_pictured_and_the_rest_is_labelled_a_schematic(published):
    for entry in catalog.live():
        if (file := published / f"pages/dataset-{entry.label}.html").exists():
            page = read(file)
            assert ("schematic" not in page.figcaption.text) == entry.is_shipped
            assert (entry.label in PICTURES) == entry.is_shipped
            for fact in ("How it was made", entry.credit, f'load("{entry.label}")'):
                assert fact in page.main.text, entry.label


def test_the_page_of_real_pairs_credits_every_study_that_it_scores(published):
    page = read(published / "pages/dataset-real-pairs@1.html")
    scored = page.find("h2", string="By study").find_next("thead").select("button")[1:]
    rows = page.select_one("#studies").find_next("tbody").select("tr")
    assert {row.th.text for row in rows} == {button.text for button in scored}
    for row, source in zip(rows, all_sources(), strict=True):
        assert {source.credit, source.licence} <= {cell.text for cell in row("td")}


def test_a_papers_curves_are_the_sites_with_the_best_method_among_them(tmp_path):
    for n in range(8):
        method = submission(tmp_path, f"m{n}", toml="division = 'open'" if n == 7 else "")
        out = claim(tmp_path / "out", method, 0.3 + n / 12, datasets=["synthetic-long"], quick=True)
    (view,) = rebuild(out).standings
    page = read(out.root / "pages/dataset-synthetic-long@1-quick.html")
    shown = [each["data-method"] for each in page.select(".key li:not(.spare)")]
    assert Panel(view, "accuracy", []).methods == shown == [f"m{n}" for n in range(7, 1, -1)]
    assert len(charts.cost(view)[1]) > 1  # ticks, although all cost the same


@pytest.mark.parametrize("label", ["synthetic@1", "shapes-representations@2"])
def test_a_picture_is_of_its_datasets_tasks(label):
    assert runpy.run_path(SCRIPTS / "task_pictures.py")["picture"](label) == PICTURES[label]


@pytest.mark.parametrize("fixture", ["results-format-1", "results-on-retired"])
def test_a_folder_of_an_earlier_release_gets_the_site(command, fixture):
    shutil.copytree(SCRIPTS.parent / "tests/fixtures" / fixture, "old")
    assert command("leaderboard", "old").status == 0
    assert list(dead_links(Path("old"), ADDRESS)) == []


def test_a_folder_without_a_score_still_gets_its_pages(board):
    document = replace(read_document(OutputFolder(board)), standings=[])
    for each in (document, replace(document, records={})):
        assert "No method has a score yet" in render_files(each)["index.html"]


def test_a_users_dataset_gets_a_page_with_every_slice_and_none_of_its_data(tmp_path):
    x, y = np.random.RandomState(0).randn(2, 4, 30, 1)
    meta = pd.DataFrame({"site": list("aabb"), "=site": list("cdcd"), "group": ["one"] * 4})
    tasks = repcause.TaskSet(x, y, [1, 2, 0, 1], meta)
    repcause.evaluate(submission(tmp_path), dataset=tasks, seeds=1, out=tmp_path / "out")
    (page,) = map(read, tmp_path.glob("out/pages/dataset-*.html"))
    assert [heading.text for heading in page.select("h2")].count("By site") == 2
    assert [path["d"] for path in page.select("figure path")] == PICTURES["schematic"]
    assert list(dead_links(tmp_path / "out", ADDRESS)) == []
