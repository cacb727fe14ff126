"""The page as a reader meets it, in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from trackshake.report.page import write_report

PLAYER = ".case:not([hidden]) .player"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium or Chrome on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Any error, dialog, or request for more than the page itself fails the test."""
    page, complaints, opened = browser.new_page(), [], set()
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url in opened or complaints.append(request.url))

    def go(folder):
        opened.add((folder / "report.html").as_uri())
        page.goto((folder / "report.html").as_uri())
        return page

    yield go
    page.close()
    assert not complaints


def frame_of(page):
    return int(page.inner_text(f"{PLAYER} output").split()[1])


def ids_by_place(page, pane):
    tags = page.locator(f"{PLAYER} [data-pane={pane}] text")
    places = tags.evaluate_all("tags => tags.map(tag => [+tag.getAttribute('x'), +tag.textContent])")
    return [track for _, track in sorted(places)]


def picture(page, pane):
    uses = page.locator(f"{PLAYER} [data-pane={pane}] use")
    return uses.evaluate_all("uses => uses.map(use => document.querySelector(use.href.baseVal).id)")


def test_slider_keys_and_buttons_move_the_player(make_run, folder, visit):
    write_report(make_run(), folder)
    page = visit(folder)
    assert frame_of(page) == 149 and picture(page, "clean") != picture(page, "attacked")
    page.keyboard.press("ArrowRight")
    assert frame_of(page) == 150 and picture(page, "clean") == picture(page, "attacked") != []
    assert (ids_by_place(page, "clean"), ids_by_place(page, "attacked")) == ([1, 2, 3], [2, 1, 3])
    page.locator(f"{PLAYER} input").fill("3")
    assert frame_of(page) == 134 and ids_by_place(page, "attacked") == [1, 2, 3]
    for key, number in [("ArrowLeft", 133), ("End", 160), ("ArrowRight", 160), ("Home", 131)]:
        page.keyboard.press(key)
        assert frame_of(page) == number
    page.keyboard.press("Space")
    page.wait_for_selector(f"{PLAYER} output:not(:text('131'))")
    assert page.inner_text(f"{PLAYER} .play") == "Pause"
    page.click(f"{PLAYER} [data-frame]")
    assert frame_of(page) == 150 and page.inner_text(f"{PLAYER} .play") == "Play"


def test_the_chooser_and_the_links_change_the_clip(make_run, folder, visit):
    write_report(make_run({"first": [30, 0, 0], "second": [0, 0, 20]}), folder)
    page = visit(folder)
    page.select_option("#chooser", label="first, banktweak, clip 2: loses 0.0")
    assert frame_of(page) == 149
    page.click(".verdict:has-text('second') a")
    assert page.locator(".case:visible h3").all_inner_texts() == ["second under banktweak"]
    assert frame_of(page) == 179


def test_headings_sort_by_number_or_name_with_blanks_last(make_run, folder, visit):
    write_report(make_run({"t10": [9] * 3, "t9": [30] * 3, "a": [10] * 3}), folder)
    page = visit(folder)

    def after_click(heading, column):
        page.get_by_role("button", name=heading).click()
        return page.locator(f".sortable tbody tr > :nth-child({column})").all_inner_texts()

    assert after_click("Loss", 4) == ["30.0", "10.0", "9.0", "", "", ""]
    assert after_click("Loss", 4) == ["9.0", "10.0", "30.0", "", "", ""]
    assert after_click("Loss", 4) == ["", "9.0", "", "30.0", "", "10.0"]
    assert after_click("Tracker", 1) == ["a", "a", "t9", "t9", "t10", "t10"]


def test_names_stay_text(make_run, folder, visit):
    name = "</script><script>alert(1)</script>"
    results = make_run({name: [9, 9, 9]})
    tracks = [folder / row.tracks for row in results.rows]
    old_file, results.clips[0].sequence = results.clips[0].tracks_file, "<script>"
    if os.name != "nt":  # where no file can have that name, the clip is reported as missing
        for path in tracks:
            (path / old_file).rename(path / results.clips[0].tracks_file)
    write_report(results, folder)
    page = visit(folder)
    assert page.title() == "trackshake audit: <script>, street"
    assert page.inner_text("h1").startswith(name)
    assert "Clip 1, <script> 101-130" in page.inner_text(".case:visible")


@pytest.mark.parametrize("no_footage", [True, False])
def test_a_real_audit_fits_a_phone(audited, visit, no_footage):
    audited.write_report(no_footage=no_footage)
    page = visit(audited.folder)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert "=1+1" in page.inner_text("header")
    assert len(ids_by_place(page, "attacked")) == 6
    assert len(picture(page, "attacked") + picture(page, "change")) == (0 if no_footage else 2)
    page.click(".verdict:has-text('deepsort-paper + guard') a")
    assert page.locator(f"{PLAYER} [data-pane=attacked] .alarm").count()
