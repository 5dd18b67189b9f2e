"""The site in a real browser: as it is published, and as one file with hostile rows."""

import os
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import urlopen

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from plugins import claim, submission
from repcause.board.build import rebuild

REPOSITORY, ADDRESS = Path(__file__).parents[2], "https://example.org/lab/repcause"
BROWSER, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
QUIET = "disable-background-networking disable-component-update disable-sync disable-quic"
HOSTILE = "<img src=x onerror=alert(1)></td><script>alert(2)</script> [a](javascript:b) $c"
SHOWN = "section:not([hidden])"
pytestmark = [
    pytest.mark.extra,
    pytest.mark.skipif(not (BROWSER and DRIVER), reason="needs chromium and its driver"),
]


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = BROWSER
    flags = ["headless", "no-first-run", "disable-dev-shm-usage", *QUIET.split()]
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        yield driver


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
        browser.get("about:blank")
        browser.get(address + view)
        return browser

    yield open_at
    assert browser.get_log("browser") == []


def find(page, selector):
    return page.find_element(By.CSS_SELECTOR, selector)


def methods(page):
    names = page.find_elements(By.CSS_SELECTOR, f"{SHOWN} [data-method]")
    return [name.get_attribute("data-method") for name in names if name.is_displayed()]


def header(page, title):
    return find(page, SHOWN).find_element(By.XPATH, f".//th/button[. = '{title}']")


def is_in_view(page, element):
    script = """const box = arguments[0].getBoundingClientRect();
        const top = document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2);
        return box.left >= 0 && box.right <= innerWidth && arguments[0].contains(top)"""
    return page.execute_script(script, element)


def state(page):
    sorted_by = page.find_elements(By.CSS_SELECTOR, f"{SHOWN} [aria-sort]")
    return (
        find(page, f"{SHOWN} h2").text,
        [(th.text, th.get_attribute("aria-sort")) for th in sorted_by],
        find(page, "[name=filter]").get_attribute("value"),
        find(page, "[name=control]").is_selected(),
        methods(page),
    )


def test_no_link_is_dead(visit, site):
    links = set(visit().execute_script("return [...document.links].map(link => link.href)"))
    ids = set(
        visit().execute_script("return [...document.querySelectorAll('[id]')].map(e => e.id)")
    )
    assert {ADDRESS, f"{ADDRESS}/blob/main/docs/submitting.md", f"{site}scores.csv"} <= links
    for link in links:
        if link.startswith(f"{site}#"):
            assert link.partition("#")[2] in ids
        elif link.startswith(f"{ADDRESS}/"):
            assert (REPOSITORY / link.removeprefix(f"{ADDRESS}/blob/main/")).is_file()
        elif not link.startswith("https://"):
            assert link.startswith(site)
            urlopen(link).close()


def test_every_view_has_a_heading_and_at_most_one_table_and_fits_a_phone(visit):
    script = """const choice = document.querySelector("select");
        const count = t => [...document.querySelectorAll(t)].filter(e => e.offsetParent).length;
        return [...choice.options].map((option) => {
          choice.value = option.value;
          choice.dispatchEvent(new Event("change"));
          const heading = document.querySelector("section:not([hidden]) h2").textContent;
          const figures = [...document.images].filter(image => image.offsetParent);
          return [heading === option.text, count("h2"), count("table") <= 1,
            document.documentElement.scrollWidth, figures.every(image => image.width > 600)];
        })"""
    views = visit(width=360).execute_script(script)
    assert len(views) > 40
    assert all(view == [True, 1, True, 360, True] for view in views)


def test_each_datasets_link_lands_on_it(visit):
    page = visit("#readme-each-dataset")
    for number in range(10):
        link = page.find_elements(By.CSS_SELECTOR, f"{SHOWN} thead a")[number]
        dataset = link.find_element(By.XPATH, "../button").text
        link.click()
        heading = find(page, f"{SHOWN} h2")
        assert (heading.text, is_in_view(page, heading)) == (dataset, True)
        page.back()


def test_a_link_a_reload_and_back_give_the_same_view(visit):
    page = visit()
    Select(find(page, "select")).select_by_visible_text("tuebingen")
    header(page, "CPU seconds").click()
    find(page, "[name=control]").click()
    find(page, "[name=filter]").send_keys("CI, const")
    chosen, address = state(page), page.current_url
    assert chosen == (
        "tuebingen",
        [("CPU seconds", "ascending")],
        "CI, const",
        False,
        ["reci", "ncinet"],
    )
    page.refresh()
    assert state(page) == chosen
    page.find_element(By.LINK_TEXT, "Worlds").click()
    assert state(page)[:3] == ("Overall", [], "CI, const")
    page.back()
    assert state(page) == chosen
    page.get("about:blank")
    page.back()
    assert state(page) == chosen
    page.back()
    assert state(page)[2:] == ("", False, ["reci", "janus-pretrained", "ncinet"])
    assert state(visit(address=address)) == chosen


def test_a_filter_with_no_match_says_so(visit):
    page = visit("#readme?filter=nobody")
    assert (methods(page), "matches the filter" in find(page, SHOWN).text) == ([], True)
    assert "matches the filter" not in find(visit("#no-such-table?sort=x"), SHOWN).text


def test_the_keyboard_sorts_the_best_first_and_blanks_last(visit):
    page = visit()
    header(page, "Simulated").send_keys(Keys.ENTER)
    *order, blank = methods(page)
    assert (order[0], order[-1], blank) == ("janus-pretrained", "constant", "true-labels")
    header(page, "Simulated").send_keys(Keys.SPACE)
    assert methods(page) == [*order[::-1], blank]
    sign = "return getComputedStyle(arguments[0], '::after').content"
    assert [page.execute_script(sign, header(page, t)) for t in ("Simulated", "Real")] == [
        '"▲"',
        '"↕"',
    ]


def test_the_summary_fits_a_laptop_and_a_phone_keeps_the_names_and_the_bar_in_view(visit):
    box = find(visit(), f"{SHOWN} .table")
    assert box.get_property("scrollWidth") == box.get_property("clientWidth")
    page = visit("#readme?sort=CPU+seconds", width=360)
    name = find(page, f"{SHOWN} [data-method]")
    page.execute_script("arguments[0].scrollIntoView({block: 'center'})", name)
    page.execute_script("arguments[0].closest('.table').scrollLeft = 9999", name)
    assert re.fullmatch(r"constant†?\s\(control\)", name.text)
    for element in (name, find(page, "select"), header(page, "Status")):
        assert is_in_view(page, element)


def test_it_follows_the_dark_theme(visit):
    def brightness(theme):
        colour = find(visit(theme=theme), "td").value_of_css_property("background-color")
        return int(re.search(r"\d+", colour)[0])

    assert brightness("dark") < 50 < 200 < brightness("light")


def test_alone_it_sorts_unrounded_and_hostile_metadata_stays_text(visit, board, real_figures):
    toml = f"caveat = '{HOSTILE}'\npaper = '{HOSTILE}'\nlink = 'https://a.example/\"><b>)x'"
    claim(board, submission(board.parent, "hostile", toml=toml), 0.7, settings={"level": HOSTILE})
    rebuild(claim(board, submission(board.parent, "other"), 0.7))
    alone = (board / "index.html").rename(board.parent / "index.html")
    page = visit(address=alone.as_uri())
    assert HOSTILE in find(page, SHOWN).text
    assert page.find_elements(By.CSS_SELECTOR, "main script, table img, table b") == []
    links = {link.get_attribute("protocol") for link in page.find_elements(By.TAG_NAME, "a")}
    assert links == {"file:", "https:"}
    assert page.execute_script("return [...document.images].map(i => i.naturalWidth > 0)") == [1, 1]
    # With the same text in every cell, only the unrounded values can order them.
    page.execute_script(
        """for (const td of document.querySelectorAll("td[data-value]")) td.textContent = 1"""
    )
    header(page, "synthetic").click()
    assert (methods(page)[:2], methods(page)[-1]) == (["ceiling-like", "outsider"], "behind")
