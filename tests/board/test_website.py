"""index.html, alone in a folder, in a real browser."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from plugins import claim, submission
from repcause.board.build import rebuild
from repcause.board.pages.figures import render_figure

BROWSER, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
QUIET = "disable-background-networking disable-component-update disable-sync disable-quic"
HOSTILE = "<img src=x onerror=alert(1)></td><script>alert(2)</script> [a](javascript:b) $c"
pytestmark = [
    pytest.mark.extra,
    pytest.mark.skipif(not (BROWSER and DRIVER), reason="needs chromium and its driver"),
]


@pytest.fixture(scope="module")
def site(original, tmp_path_factory):
    root = tmp_path_factory.mktemp("site")
    toml = f"caveat = '{HOSTILE}'\npaper = '{HOSTILE}'\nlink = 'https://a.example/\"><b>)x'"
    method, folder = submission(root, "hostile", toml=toml), shutil.copytree(original, root / "out")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("repcause.board.build.render_figure", render_figure)
        rebuild(claim(folder, method, 0.7, settings={"level": HOSTILE}))
    return (folder / "index.html").rename(root / "index.html")


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = BROWSER
    flags = ["headless", "no-first-run", "disable-dev-shm-usage", *QUIET.split()]
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        yield driver


@pytest.fixture
def page(browser, site):
    browser.get(site.as_uri())
    return browser


def shown(page):
    cells = page.find_elements(By.CSS_SELECTOR, "#readme td.method")
    return [cell.text.partition("(")[0] for cell in cells if cell.is_displayed()]


def test_a_click_sorts_and_another_turns_the_order(page):
    heading = page.find_element(By.XPATH, "//th[contains(., 'synthetic')]")
    heading.click()
    order = shown(page)
    assert (order[:2], order[-2:]) == (["ceiling-like", "outsider"], ["hostile", "behind"])
    heading.click()
    assert shown(page) == order[::-1]


def test_it_filters_by_name_and_by_division(page):
    page.find_element(By.NAME, "control").click()
    assert {"ceiling-like", "outsider"} & set(shown(page)) == {"outsider"}
    page.find_element(By.NAME, "method").send_keys("BE, ceiling")
    assert shown(page) == ["best", "behind"]


def test_hostile_metadata_stays_text(page):
    assert HOSTILE in page.find_element(By.ID, "readme").text
    assert page.find_elements(By.CSS_SELECTOR, "main script, td img, td b") == []
    links = {link.get_attribute("protocol") for link in page.find_elements(By.TAG_NAME, "a")}
    assert links == {"file:", "https:"}
    assert page.get_log("browser") == []


def test_it_fits_a_phone_and_needs_no_other_file(page):
    phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    width = page.execute_script("return document.documentElement.scrollWidth")
    page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width == 360
    assert page.execute_script("return [...document.images].map(i => i.naturalWidth > 0)") == [1, 1]
    inner = "return [...document.querySelectorAll('a[href^=\"#\"]')].map(a => a.hash.slice(1))"
    assert set(page.execute_script(inner)) == {"readme", "lofo", "datasets", "methods"}
