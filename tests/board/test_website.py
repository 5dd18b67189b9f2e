"""The site in a real browser: as it is published, and from a file with hostile rows."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import combinations
from math import dist

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from plugins import claim, submission
from repcause.board.build import rebuild

HOSTILE = "<img src=x onerror=alert(1)></td><script>alert(2)</script> [a](javascript:b) $c"
CURVES = "pages/dataset-synthetic-long@1.html"
pytestmark = pytest.mark.extra


@pytest.fixture(scope="module")
def site(published):
    """The folder alone, below the root of its host, as on GitHub Pages."""
    handler = partial(SimpleHTTPRequestHandler, directory=published.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{published.name}/"
        server.shutdown()


@pytest.fixture
def visit(browser, site):
    def open_at(view="", width=1280, theme="light", address=site):
        screen = {"width": width, "height": 740, "deviceScaleFactor": 1, "mobile": width < 500}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        features = [{"name": "prefers-color-scheme", "value": theme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        browser.get(address + view)
        return browser

    yield open_at
    assert browser.get_log("browser") == []


def find(page, selector):
    return page.find_element(By.CSS_SELECTOR, selector)


def methods(page, within="#table"):
    """Those that show, in their order."""
    script = """return [...document.querySelectorAll(arguments[0] + " [data-method]")]
        .filter(each => each.getClientRects().length).map(each => each.dataset.method)"""
    return page.execute_script(script, within)


def header(page, title):
    return find(page, "#table").find_element(By.XPATH, f".//th/button[. = '{title}']")


def is_in_view(page, element):
    script = """const box = arguments[0].getBoundingClientRect();
        const top = document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2);
        return box.left >= 0 && box.right <= innerWidth && arguments[0].contains(top)"""
    return page.execute_script(script, element)


@pytest.mark.parametrize("width", [360, 1280])
def test_no_page_is_wider_than_the_window_and_no_box_hides_a_row(visit, published, width):
    script = """const boxes = [...document.querySelectorAll(".table")];
        return [document.documentElement.scrollWidth <= arguments[0],
          boxes.every(box => box.scrollHeight === box.clientHeight)]"""
    kinds = ["methods", "datasets", "paper", "method-ncinet", "mean-overall", "dataset-real-*"]
    pages = [f"pages/{next(published.glob(f'pages/{kind}.html')).name}" for kind in kinds]
    for name in ["", CURVES, *pages]:
        assert visit(name, width).execute_script(script, width) == [True, True], name


@pytest.mark.parametrize("name", ["", "pages/dataset-real-pairs@1.html"])
def test_a_laptops_first_screen_has_chance_and_a_control_beside_the_best_score(visit, name):
    page = visit(name)
    for kind in ("standard", "control", "chance"):
        assert is_in_view(page, find(page, f".card .{kind} b"))


def test_sorting_a_scrolled_table_brings_the_winner_into_view(visit):
    page = visit("pages/dataset-synthetic@1.html")
    button = header(page, "CPU seconds")
    page.execute_script("arguments[0].scrollIntoView(); scrollBy(0, 150)", button)
    assert not is_in_view(page, find(page, "#table tbody .name"))
    page.execute_script("arguments[0].click()", button)
    first = find(page, "#table tbody .name")
    assert (first.text.split()[0], is_in_view(page, first)) == ("constant", True)


def test_a_phone_keeps_saying_which_figure_is_ours(visit):
    page = visit("pages/paper.html", width=390)
    box = find(page, ".table")
    page.execute_script("arguments[0].scrollIntoView(); arguments[0].scrollLeft = 9999", box)
    labels = box.find_elements(By.CSS_SELECTOR, "tbody .name small")[:3]
    assert [label.text for label in labels] == ["ours", "published", "difference"]
    assert all(is_in_view(page, each) for each in [*labels, find(page, "tbody td:last-child")])


def test_a_whole_name_finds_that_method_alone_in_tables_and_figures(visit, tmp_path):
    for name in ("twin", "twin-too", "other"):
        method = submission(tmp_path, name)
        out = claim(tmp_path / "out", method, 0.5, datasets=["synthetic-long"], quick=True)
    rebuild(out)
    for name in ("index.html", "pages/dataset-synthetic-long@1-quick.html"):
        page = visit(address=(out.root / name).as_uri())
        for keys, found in [("Twi", {"twin", "twin-too"}), ("n", {"twin"}), ("x", set())]:
            find(page, "search input").send_keys(keys)
            assert set(methods(page, ".chart")) == set(methods(page, "main")) == found
        assert "matches the filter" in find(page, "search").text


def test_back_a_reload_and_a_link_give_the_same_view(visit):
    def state():
        sorted_by = [th.text for th in page.find_elements(By.CSS_SELECTOR, "[aria-sort]")]
        return sorted_by, find(page, "search input").get_attribute("value"), methods(page)

    page, chosen = visit(), (["CPU seconds"], "CI, const", ["constant", "reci", "ncinet"])
    header(page, "CPU seconds").click()
    find(page, "search input").send_keys("CI, const")
    address = page.current_url
    assert state() == chosen
    for clearing in ([Keys.BACKSPACE * 9], [Keys.CONTROL, "a", Keys.NULL, Keys.DELETE]):
        find(page, "search input").send_keys(Keys.END, *clearing)
        assert (state()[1], len(methods(page)) > 3) == ("", True)
        page.back()
        assert state() == chosen
    find(page, "#table").find_element(By.LINK_TEXT, "reci").click()
    assert find(page, "h1").text == "reci"
    page.back()
    assert state() == chosen
    page.back()
    assert state()[:2] == (["CPU seconds"], "")
    visit(address=address)
    assert state() == chosen


def test_the_keyboard_skips_to_the_table_and_sorts_the_best_first_and_blanks_last(visit):
    page = visit("pages/datasets.html")
    webdriver.ActionChains(page).send_keys(Keys.TAB).perform()
    assert is_in_view(page, page.switch_to.active_element)
    webdriver.ActionChains(page).send_keys(Keys.ENTER, Keys.TAB * 3).perform()
    button = page.switch_to.active_element
    assert (button.text, is_in_view(page, button)) == ("synthetic", True)
    button.send_keys(Keys.ENTER)
    *order, blank = methods(page)
    assert (order[-1], blank) == ("constant", "true-labels")
    button.send_keys(Keys.SPACE)
    assert methods(page) == [*order[::-1], blank]


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_curves_differ_from_each_other_and_from_the_ground(visit, theme):
    script = """const curve = document.querySelector("polyline");
        const colours = [0, 1, 2, 3, 4, 5, 6].map((n) => {
          curve.style.color = `var(--curve-${n})`;
          return getComputedStyle(curve).stroke;
        });
        return [getComputedStyle(document.body).backgroundColor, ...colours]"""
    page = visit(CURVES, theme=theme)
    curves = page.find_elements(By.TAG_NAME, "polyline")
    assert len({curve.value_of_css_property("stroke") for curve in curves}) == len(curves) > 3
    colours = [list(map(int, re.findall(r"\d+", rgb))) for rgb in page.execute_script(script)]
    assert (max(colours[0]) < 50) == (theme == "dark")
    assert min(dist(*pair) for pair in combinations(colours, 2)) > 70


def test_from_a_file_it_sorts_unrounded_and_hostile_metadata_stays_text(visit, board):
    toml = f"caveat = '{HOSTILE}'\npaper = '{HOSTILE}'\nlink = 'https://a.example/\"><b>)x'"
    hostile = submission(board.parent, "hostile", toml=toml)
    rebuild(claim(board, hostile, 0.7, settings={"level": HOSTILE}))
    for file in (*board.glob("pages/method-hostile*"), board / "index.html"):
        page = visit(address=file.as_uri())
        assert HOSTILE in find(page, "main").text
        assert page.find_elements(By.CSS_SELECTOR, "main script, img, table b, dl b") == []
        protocols = page.execute_script("return [...document.links].map(link => link.protocol)")
        assert set(protocols) == {"file:", "https:"}
    # With the same text in every cell, only the unrounded values can order them.
    page.execute_script("for (const td of document.querySelectorAll('td')) td.textContent = 1")
    header(page, "synthetic").click()
    assert (methods(page)[:2], methods(page)[-1]) == (["ceiling-like", "outsider"], "behind")
