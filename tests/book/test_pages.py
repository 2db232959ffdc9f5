"""The built book in Chromium, from disk, at the width of a phone."""

import shutil
from pathlib import Path
from urllib.parse import unquote, urlparse
from urllib.request import url2pathname

import pytest
import yaml
from playwright.sync_api import sync_playwright

from mtobs_helpers.files import SOURCES

TOC = yaml.safe_load((SOURCES / "book" / "_toc.yml").read_text())
PAGES = [TOC["root"], *(each["file"] for part in TOC["parts"] for each in part["chapters"])]
SLIDERS = ["01-roc", "04-theorem-1", "07-spect-chain", "10-three-class"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "install Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 375, "height": 700}, offline=True)
    yield page
    page.close()


def broken(link):
    parts = urlparse(link)
    path = Path(url2pathname(parts.path))
    if parts.scheme != "file" or not path.is_file():
        return parts.scheme == "file"
    return bool(parts.fragment) and f'id="{unquote(parts.fragment)}"' not in path.read_text("utf-8")


@pytest.mark.parametrize("name", [*PAGES, "search"])
def test_a_page_is_whole(site, page, name):
    problems = []
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or problems.append(r.url))
    page.on("requestfailed", lambda request: problems.append(request.url))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.goto((site / f"{name}.html").as_uri())
    if page.locator(".math").count():
        page.evaluate("MathJax.startup.promise")
    assert not problems
    assert not page.locator(".math:not(:has(mjx-container))").all_inner_texts()
    assert not page.locator("mjx-merror, mtext[mathcolor=red]").all_text_contents()
    prose = page.locator("article p").all_inner_texts()
    assert not [text for text in prose if "$" in text or "np.float" in text]
    alts = page.eval_on_selector_all("img", "all => all.map(image => image.alt)")
    assert all(len(alt.split()) > 3 for alt in alts), alts
    links = page.eval_on_selector_all("a[href]", "all => all.map(link => link.href)")
    assert not [link for link in set(links) if broken(link)]
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


@pytest.mark.parametrize("name", SLIDERS)
def test_each_slider_changes_its_picture(site, page, name):
    page.goto((site / "notebooks" / f"{name}.html").as_uri())
    controls, shown = page.locator(".mtobs-slider input"), page.locator(".mtobs-slider img:visible")
    assert controls.count()
    for control in controls.all():
        before = shown.get_attribute("src")
        control.press("ArrowRight")
        assert shown.get_attribute("src") != before


def test_the_forced_choice_test_marks_its_answers(site, page):
    page.goto((site / "notebooks" / "19-readers.html").as_uri())
    quiz = page.locator(".mtobs-quiz")
    trials = quiz.locator("[data-signal]")
    for k, trial in enumerate(trials.all()):
        assert not quiz.locator("table").is_visible()
        right = int(trial.get_attribute("data-signal"))
        trial.locator(f"[data-choice='{right if k % 4 else 3 - right}']").click()
    assert "0.75 (0.60 to 0.86)" in quiz.locator("tr:visible", has_text="You").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    quiz.get_by_text("Start again").click()
    assert trials.first.is_visible()


def test_the_download_is_the_clean_notebook(site):
    served = site / "_sources" / "notebooks" / "01-roc.ipynb"
    assert served.read_bytes() == (SOURCES / "notebooks" / "01-roc.ipynb").read_bytes()
