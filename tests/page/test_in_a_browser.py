"""The pages in headless Chromium."""

from pathlib import Path

import pytest

from inspector.page.log_page import log_page
from inspector.rules.examples import IMAGE, assistant, call, result, text, user
from tests.support.browser import CHROMIUM, Browser
from tests.support.helpers import AGENT_LOG, TOUR, body, write_log
from tests.support.pages import Parsed, hostile_records, requests_in, source_of

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no Chromium on the PATH")

RIGHTMOST = "Math.max(...[...document.querySelectorAll('nav *, div, p')].map(e => e.getBoundingClientRect().right))"
OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    running = Browser(tmp_path_factory.mktemp("profile"))
    yield running
    running.close()


@pytest.fixture
def page(cli, tmp_path):
    def write(*arguments):
        file = tmp_path / "page.html"
        file.write_text(cli(*arguments, "--html").out, encoding="utf-8")
        return file

    return write


@pytest.fixture
def log(page):
    return page("render", AGENT_LOG, "--request", "all")


def in_view(browser):
    """The start of the heading of the request that is shown, or else "story"."""
    if browser.value("document.getElementById('request').hidden"):
        return "story"
    return browser.text("#request h2").split()[0]


def test_buttons_keys_and_the_browsers_history_step_through_the_requests(browser, log):
    browser.open(log)
    assert in_view(browser) == "story"
    for act, shown in [
        (lambda: browser.click("#scene-5 a"), "#5"),
        (lambda: browser.click("#next"), "#6"),
        (lambda: browser.press("ArrowRight"), "#7"),
        (lambda: browser.press("x"), "#8"),
        (lambda: browser.press("x"), "#15"),
        (lambda: browser.press("ArrowLeft"), "#14"),
        (lambda: browser.value("history.back()"), "#15"),
        (lambda: browser.value("number.value = 30, number.dispatchEvent(new Event('change'))"), "#30"),
        (lambda: browser.press("s"), "story"),
    ]:
        browser.navigate_by(act)
        assert in_view(browser) == shown
    assert browser.complaints == []


@pytest.mark.parametrize(("fragment", "shown"), [("12", "#12"), ("31", "story"), ("0", "story"), ("<b>", "story")])
def test_a_link_opens_its_request(browser, log, fragment, shown):
    browser.open(log, f"#request-{fragment}")
    assert in_view(browser) == shown
    assert browser.complaints == []


def test_a_long_history_is_folded_and_opens_to_all_of_it(browser, log):
    browser.open(log, "#request-30")
    assert browser.text(".skipped").startswith("messages 1 to ")
    assert browser.value("document.querySelector('.cursor').getBoundingClientRect().bottom < innerHeight")
    browser.value(
        "Promise.all([...document.querySelectorAll('.skipped')].map("
        "fold => new Promise(done => { fold.ontoggle = () => done(); fold.open = true })))"
    )
    *_, stored = requests_in(log.read_text(encoding="utf-8"))
    assert Parsed(browser.value("request.innerHTML")).text == Parsed(stored).text


def test_a_long_chain_of_requests_opens_at_its_end(browser):
    messages = [{"role": ("user", "assistant")[number % 2], "content": f"Turn {number}."} for number in range(199)]
    records = [{"request": body(*messages[:stop])} for stop in range(1, 200, 2)]
    file = Path("long.html").resolve()
    file.write_text(log_page(source_of(records)), encoding="utf-8")
    browser.open(file, "#request-100")
    assert browser.text(".cursor").split()[:4] == ["198", "user", '"Turn', '198."']


@pytest.mark.parametrize(("which", "fragment"), [("2", ""), ("all", ""), ("all", "#request-1"), ("all", "#request-2")])
def test_hostile_text_stays_text_even_on_a_phone(browser, page, which, fragment):
    file = page("render", write_log(hostile_records()), "--request", which)
    browser.open(file, fragment, width=390)
    browser.value(OPEN_ALL)
    assert "</script><script>window.owned=1</script><!--" in browser.text()
    assert browser.value("window.owned") is None
    assert browser.value("document.documentElement.scrollWidth") <= 390
    assert browser.fetched == [file.as_uri()]
    assert browser.complaints == []


def test_the_policy_stops_a_script_that_is_not_ours(browser, page):
    file = page("render", AGENT_LOG, "--request", "all")
    file.write_bytes(file.read_bytes().replace(b"<main>", b"<main><script>window.owned = 1</script>"))
    browser.open(file, "#request-2")
    assert (browser.value("window.owned"), in_view(browser)) == (None, "#2")


@pytest.mark.parametrize("fragment", ["", "#request-8", "#request-26"])
def test_nothing_runs_off_a_phone(browser, log, fragment):
    browser.open(log, fragment, width=390)
    browser.value(OPEN_ALL)
    assert browser.value(RIGHTMOST) <= 390


@pytest.mark.parametrize(("scheme", "ground"), [("light", "rgb(252, 252, 250)"), ("dark", "rgb(23, 26, 33)")])
def test_the_sides_stand_level_in_the_readers_colours(browser, page, scheme, ground):
    browser.open(page("render", TOUR), scheme=scheme)
    assert browser.value("getComputedStyle(document.body).backgroundColor") == ground
    left, right = browser.value(
        "[...document.querySelector('.unread.opening').children].map(e => e.getBoundingClientRect().toJSON())"
    )
    assert (left["top"], left["right"]) == (right["top"], right["left"])


def test_a_lesson_reads_on_a_phone_without_script_and_keeps_its_solution_folded(browser, page):
    browser.open(page("learn", "turn-scoped"), width=390, script=False)
    browser.value("document.querySelector('.task').scrollIntoView()")
    assert not browser.value("document.querySelector('.solution .sides').checkVisibility()")
    browser.click(".solution > summary")
    assert browser.value("document.querySelector('.solution .changed').checkVisibility()")
    browser.value(OPEN_ALL)
    assert browser.value(RIGHTMOST) <= 390
    assert browser.complaints == []


@pytest.mark.parametrize("place", ["effort", "placement.4"])
def test_a_link_opens_its_lesson_or_step(browser, page, place):
    browser.open(page("learn", "feature"), f"#{place}")
    assert abs(browser.value(f"document.getElementById('{place}').getBoundingClientRect().top")) < 2


def test_a_click_on_a_bar_opens_its_request(browser, log):
    browser.open(log)
    box = browser.value("timeline.getBoundingClientRect().toJSON()")
    click = {"clientX": box["left"] + box["width"] * 7.2 / 30, "clientY": box["top"] + 5}
    browser.navigate_by(lambda: browser.value(f"timeline.dispatchEvent(new MouseEvent('click', {click}))"))
    assert in_view(browser) == "#8"


def test_the_script_words_sizes_as_a_page_of_one_request_does(browser, page):
    request = body(user("Open?"), assistant(call()), user(result(content=[text("Snow. " * 20), IMAGE]), IMAGE))
    file = write_log([{"request": body(user("Open?"))}, {"request": request}])
    signs = "[...document.querySelectorAll('.size')].map(each => each.textContent.replace(/[0-9,]/g, ''))"
    browser.open(page("render", file, "--request", "2"))
    alone = browser.value(signs)
    browser.open(page("render", file, "--request", "all"), "#request-2")
    assert browser.value(signs) == alone
    assert alone[-3:] == ["~", "~+", "?"]
