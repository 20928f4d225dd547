"""The Markdown report."""

from inspector.present.request.markdown import as_markdown
from inspector.rules.examples import ANSWER, ASK, MARK, RULE, reminder, user
from tests.support.helpers import LONG, analysed, body


def report_on(*requests):
    report = analysed(*({"request": request} for request in requests))[-1]
    return as_markdown(report.prompt(), report.findings, report.miss, report.lost)


def test_it_holds_the_miss_and_the_remedy():
    first = body(ASK, system=f"It is 09:00. {LONG}", cache_control=MARK)
    second = body(ASK, ANSWER, user("Sure?"), system=f"It is 09:02. {LONG}", cache_control=MARK)
    markdown = report_on(first, second)
    assert "**Cache miss** (`system-changed`): a timestamp in system.0 changed" in markdown
    assert "- First difference: system.0" in markdown
    assert "- Lost against request 1: " in markdown
    assert "system message" in markdown.partition("- Remedy: ")[2].splitlines()[0]


def test_it_holds_the_problems_and_says_what_is_not_read():
    markdown = report_on(body(ASK, reminder("Be brief."), ANSWER, RULE, user("And?")))
    assert "- ✖ **messages.3**" in markdown
    cleared = next(line for line in markdown.splitlines() if line.startswith("| messages.1 "))
    assert cleared.endswith("| ╳ cleared by messages.4 |")


def test_content_is_never_markup():
    markdown = report_on(body(user("a | b\n![x](https://evil.example/x.png) <img>")))
    assert r"a \| b<br>\!\[x\](https\://evil.example/x.png) \<img\>" in markdown


def test_what_a_text_calls_a_credential_is_hidden_on_both_sides():
    markdown = report_on(body(user("Use DB_PASSWORD=q8Zr41LmXv03TbWk and https://ann:tide99pool@db.example/x")))
    assert "q8Zr41LmXv03TbWk" not in markdown
    assert "tide99pool" not in markdown
    assert markdown.count(r"\<hidden\>") == 4
