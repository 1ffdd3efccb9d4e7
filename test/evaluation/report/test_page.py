"""The report in a real browser, opened as a file."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from physeval_model.evaluation.outcome import NOT_JUDGED, Outcome
from physeval_model.evaluation.report import write_report
from physeval_model.evaluation.report.film import write_film
from physeval_model.evaluation.tables import read_labels

VIDEO = "videos/50% #1 ü?.mp4"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Neither chromium nor google-chrome is on PATH.")
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """It fails a test whose page raises, or asks for anything but a file."""
    faults = []
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
        yield page
    assert faults == []


@pytest.fixture
def show(page, tmp_path):
    def show(imagined, hardware=(), words="Put it down."):
        write_report(tmp_path, words, {words: words}, {imagined[0].task: words}, imagined, hardware)
        page.goto((tmp_path / "report.html").as_uri())

    return show


def episode(policy, start, success, **more):
    return Outcome(task="place", policy=policy, start=start, success=success, **more)


def cell(page, name):
    return page.get_by_role("button", name=name, exact=True)


def saved(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save labels.csv").last.click()
    return download.value.path()


def verdicts(path):
    return {(one.policy, one.start, one.repeat): (one.success, one.score) for one in read_labels(path)}


def test_a_cell_plays_its_video_to_the_end(page, show, swing, tmp_path):
    write_film(tmp_path / VIDEO, swing, 1 / 30)
    show([episode("a", "s1", False, video=VIDEO, reason="It fell."), episode("a", "s2", True, video="gone.mp4")])
    cell(page, "a, s1: failure").click()
    expect(page.get_by_role("dialog")).to_contain_text("It fell.")
    video = page.locator(".imagined video")
    expect(video).to_have_js_property("ended", True)
    assert video.evaluate("video => [video.videoWidth, video.currentTime]") == pytest.approx([1152, 1.2], abs=0.01)
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("dialog")).to_contain_text("Cannot play ./gone.mp4")


def test_a_correction_outlives_a_reload_and_is_saved_with_earlier_labels(page, show):
    earlier = episode("b", "s1", True, judge="label", score=80)
    study = [episode("a", "s1", False, score=30, repeat=1), episode("a", "s2", True), earlier]
    show(study)
    cell(page, "a, s1 #1: failure").click()
    page.get_by_role("dialog").get_by_role("button", name="Success").click()
    page.reload()
    expect(cell(page, "a, s1 #1: success, labelled")).to_be_visible()
    expect(page.locator("body > .saving strong")).to_have_text("1 new label, not saved.")
    assert verdicts(saved(page)) == {("a", "s1", 1): (True, None), ("b", "s1", 0): (True, 80)}
    expect(page.locator("body > .saving strong")).to_have_text("1 new label, saved.")

    show([study[0].model_copy(update={"steps": 99}), *study[1:]])
    expect(cell(page, "a, s1 #1: failure")).to_be_visible()
    assert verdicts(saved(page)) == {("b", "s1", 0): (True, 80)}


def test_the_keyboard_reaches_and_labels_all_but_errors(page, show):
    unjudged = episode("a", "s11", None, reason=NOT_JUDGED)
    crashed = episode("a", "s10", None, reason="KeyError")
    show([crashed, unjudged, episode("a", "s2", True), episode("b", "s2", False), episode("b", "s9", False)])
    page.get_by_role("combobox").focus()
    for key in ("Tab", "Enter", "f", "u", "ArrowRight", "s", "ArrowRight", "s", "ArrowRight", "Escape"):
        page.keyboard.press(key)
    expect(cell(page, "a, s11: success, labelled")).to_be_focused()
    page.keyboard.press("ArrowLeft")
    expect(cell(page, "a, s10: error")).to_be_focused()
    assert verdicts(saved(page)) == {("a", "s11", 0): (True, None)}


def test_names_stay_text_in_the_page_and_in_the_labels(page, show):
    markup = "</script><img src=x onerror=alert(1)><!-- {{ 7 * 7 }}"
    names = [markup, '=HYPERLINK("x"),"', "__proto__", "'quoted", "@a;b 模型"]
    study = [Outcome(task=markup, policy=name, start=name, success=False, reason=markup) for name in names]
    show(study, study, words=markup)
    expect(page.locator("h1")).to_have_text(markup)
    for name in names:
        cell(page, f"{name}, {name}: failure").dispatch_event("click")
        expect(page.locator("dialog h2")).to_have_text(f"{name} · {markup} · {name}")
        page.keyboard.press("s")
        page.keyboard.press("Escape")
    assert page.locator("img").count() == 0
    path = saved(page)
    assert {(one.task, one.policy, one.start) for one in read_labels(path)} == {(markup, n, n) for n in names}
    assert "\"'=HYPERLINK" in path.read_text("utf-8")


def test_a_large_study_draws_one_page_and_finds_its_disagreements(page, show):
    study = [episode(policy, f"s{start}", True) for policy in "abcdef" for start in range(5000)]
    show(study, [episode("c", "s4321", False, judge="truth"), episode("c", "s7", True, judge="truth")])
    expect(page.locator("button.cell")).to_have_count(6 * 30)
    cell(page, "a, s29: success").press("ArrowRight")
    expect(cell(page, "a, s30: success")).to_be_focused()
    page.get_by_label("Later starts").click()
    expect(page.locator("output")).to_have_text("61–90 of 5000")
    page.get_by_role("combobox").select_option("an error")
    expect(page.locator("button.cell")).to_have_count(0)
    page.get_by_role("combobox").select_option("a disagreement")
    expect(page.locator("button.cell")).to_have_count(6)
    cell(page, "c, s4321: success, differs from the twin").click()
    expect(page.locator("dialog .hardware")).to_contain_text("On the twin ✕ failure")
