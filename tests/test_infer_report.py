"""The page of `infer --report`: what it holds, where it may be written, and in a real browser."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import repcause

ROOT = Path(__file__).parents[1]
HOSTILE = '"></title></svg><img src=x onerror=alert(1)>$a${{7*7}}'
RNG = np.random.RandomState(0)
DOSE = pd.Series(RNG.uniform(0, 50, 300), name="dose")
RESPONSE = (5000 + DOSE**2 + 50 * RNG.randn(300)).rename(HOSTILE)


def parsed(path):
    return BeautifulSoup(Path(path).read_text(encoding="utf-8"), "html.parser")


def answers(page):
    rows = page.select("tbody tr")
    return {row.th.text.split()[0]: [next(td.strings) for td in row("td")] for row in rows}


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "dose.html"
    return repcause.infer(DOSE, RESPONSE, report=path), path


def test_it_opens_with_the_printed_sentences_and_names_stay_text(reported):
    verdict, path = reported
    page = parsed(path)
    assert list(page.find(id="findings").strings)[:3] == str(verdict).splitlines()[:3]
    assert HOSTILE in page.title.text
    assert not page.select("img, script, [src], [onerror]")


def test_each_method_stands_beside_its_published_score(reported):
    scores = pd.read_csv(ROOT / "leaderboard/scores.csv").query(
        "dataset == 'real-pairs' and slice == 'average' and metric == 'direction'"
    )
    published = dict(zip(scores["method"], scores["value"], strict=True))
    found = answers(parsed(reported[1]))
    assert len(found) == 7
    assert all(score == f"{published[name]:.0%}" for name, (_, score) in found.items())
    assert (found["reci"][0], found["trace"][0]) == (f"dose → {HOSTILE}", "no lean")


def test_the_first_plot_shows_every_row_in_its_own_units(reported):
    plots = parsed(reported[1])("svg")
    ticks = plots[0].select("text[text-anchor=end]")
    to_units = np.polyfit([float(t["y"]) - 4 for t in ticks], [float(t.text) for t in ticks], 1)
    heights = re.findall(r" ([\d.]+)h0", plots[0].select_one(".observed")["d"])
    shown = np.polyval(to_units, np.array(heights, float))
    np.testing.assert_allclose(np.sort(shown), np.sort(RESPONSE), atol=2)
    assert len(plots) == 4


def test_other_methods_get_the_columns_on_their_own_scales(tmp_path):
    x = np.random.RandomState(1).randn(200, 6) * np.logspace(0, 2, 6)
    y = x @ np.random.RandomState(2).randn(6, 6) + RNG.randn(200, 6)
    for first, second, arrow in ((x, y, "x → y"), (y, x, "y → x")):
        repcause.infer(first, second, report=tmp_path / "r.html")
        assert answers(parsed(tmp_path / "r.html"))["trace"][0] == arrow


AWKWARD = {
    "wider than long": lambda rng: (rng.randn(20, 400), rng.randn(20, 3)),
    "two values": lambda rng: (rng.rand(100, 1) < 0.5, rng.rand(100, 1) < 0.5),
    "one row differs": lambda rng: (np.eye(60)[:, :1], rng.randn(60, 1)),
    "extreme scales": lambda rng: (1e30 * rng.randn(60, 1), 1e-30 * rng.randn(60, 2)),
    "a constant column": lambda rng: (np.c_[np.ones(60), rng.randn(60)], rng.randn(60, 1)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_unrelated_sides_get_a_whole_page_that_warns_of_its_arrows(command, kind):
    np.savez("both.npz", **dict(zip("xy", AWKWARD[kind](np.random.RandomState(0)), strict=True)))
    ran = command("infer", "both.npz:x", "both.npz:y", "--report", "r.html", "--json")
    assert json.loads(ran.out)["direction"] == 0.5
    page = parsed("r.html")
    assert "Give these arrows no weight" in page.text
    assert not re.search(r"\b(nan|inf)", str(page("svg")))


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("x.html", "one of the inputs"),
        ("link.html", "one of the inputs"),
        ("labels.html", "one of the inputs"),
        ("y.csv", "must end in .html"),
        ("folder.html", "is a folder"),
        ("missing/r.html", "Cannot write to missing/r.html"),
    ],
)
def test_a_bad_path_is_refused_before_anything_is_read(command, path, message):
    inputs = [Path(name) for name in ("x.html", "y.csv", "labels.html")]
    for file in inputs:
        file.write_text("unreadable")
    Path("link.html").symlink_to("y.csv")
    Path("folder.html").mkdir()
    ran = command("infer", "x.html:a", "y.csv", "--y-labels", "labels.html", "--report", path)
    assert (ran.status, message in ran.err) == (1, True)
    assert {file.read_text() for file in inputs} == {"unreadable"}


@pytest.mark.extra
@pytest.mark.parametrize(
    ("width", "media", "theme", "is_dark"),
    [
        (390, "screen", "dark", True),
        (1280, "screen", "light", False),
        (720, "print", "dark", False),
    ],
)
def test_in_a_browser_it_fits_is_legible_and_loads_nothing(
    browser, reported, width, media, theme, is_dark
):
    screen = {"width": width, "height": 740, "deviceScaleFactor": 1, "mobile": width < 500}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    features = [{"name": "prefers-color-scheme", "value": theme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media, "features": features})
    browser.get(reported[1].as_uri())
    found = browser.execute_script(
        """const boxes = s => [...document.querySelectorAll(s)].map(e => e.getBoundingClientRect());
        const green = colour => +colour.match(/\\d+/g)[1];
        return {
          heading: document.querySelector("h1").innerText,
          overflow: document.documentElement.scrollWidth - arguments[0],
          loaded: performance.getEntriesByType("resource").length,
          plots: boxes("path.observed").map(box => box.width > 200 && box.height > 150),
          ticks: boxes("svg text").every(box => box.height >= 10 && box.left >= 0),
          page: green(getComputedStyle(document.body).backgroundColor),
          ink: green(getComputedStyle(document.querySelector("svg text")).fill),
        }""",
        width,
    )
    assert HOSTILE in found["heading"]
    assert (found["overflow"] <= 0, found["loaded"], browser.get_log("browser")) == (True, 0, [])
    assert (found["plots"], found["ticks"]) == ([True] * 4, True)
    assert (found["page"] < 50, abs(found["page"] - found["ink"]) > 120) == (is_dark, True)


@pytest.mark.extra
def test_a_fit_and_its_residuals_stand_level_under_a_long_name(browser, tmp_path):
    response = RESPONSE.rename("WIDE NAME OF A MEASURED RESPONSE, WHICH TAKES TWO LINES")
    repcause.infer(DOSE, response, report=tmp_path / "r.html")
    screen = {"width": 1280, "height": 740, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.get((tmp_path / "r.html").as_uri())
    fit, residuals, *_ = browser.find_elements("tag name", "svg")
    assert fit.rect["y"] == pytest.approx(residuals.rect["y"], abs=1)
