"""One request as a page, and what holds for every page that `render` prints."""

import html
import json
import sys
from pathlib import Path

import pytest

from inspector.api.placeholders import placeholder_for
from inspector.editing.draft import Edit
from inspector.editing.workspace import Workspace
from inspector.logs.log import Log
from inspector.page.markup import escaped, folding, inline
from inspector.page.request_page import request_page
from inspector.page.source import PageSource
from inspector.rules.examples import assistant, user
from tests.support.helpers import AGENT_LOG, TOUR, answered, body, jsonl, write, write_log
from tests.support.pages import Parsed, hostile_records, requests_in

KEY = "sk-ant-api03-" + "Zq7" * 12
WHICH = pytest.mark.parametrize("which", ["2", "all"])


def everything_in(page):
    """A page's HTML, with that of the requests which its script would show."""
    return page + "".join(requests_in(page)) if "<script" in page else page


def test_it_shows_the_array_beside_what_the_model_sees_without_script(cli):
    ran = cli("render", TOUR, "--html")
    page = Parsed(ran.out)
    assert (ran.status, ran.err) == (0, "")
    assert "script" not in [tag for tag, _ in page.elements]
    for words in (
        "11 messages → 9 seen · 1 cleared · tools +1 −1 · effort high, low pending",
        '1 system clear_at: next_user_message "Look before you answer."',
        "CLEARED by messages.3 Look before you answer.",
        "+ TOOL merge_records(ids)",
        "− TOOL edit_record",
        "EFFORT → low ░ pending until the user brings new input",
        "◆ breakpoint 1 of 2 · 1h",
        "✔ no findings",
    ):
        assert words in page.text


def test_at_shows_what_the_model_saw_then(cli):
    text = Parsed(cli("render", TOUR, "--html", "--at", 2).out).text
    assert "what the model saw for messages.2" in text
    assert "Look before you answer. ░ until the next user message" in text
    assert "CLEARED" not in text


def test_an_error_stands_beneath_its_message_with_the_apis_words_and_the_fix(cli):
    messages = user("Open?"), assistant("Yes."), {"role": "system", "content": "Be brief."}, user("Until when?")
    text = Parsed(cli("render", write(body(*messages)), "--html").out).text
    order = ["✖ 1 error", "Be brief.", "400 A system message must", "API: messages.2", "fix: move it", "Until when?"]
    assert [text.index(words) for words in order] == sorted(text.index(words) for words in order)
    assert "✔" not in text


def test_a_miss_has_its_cause_its_cost_and_a_remedy(cli):
    page = cli("render", AGENT_LOG, "--html", "--request", 8).out
    text = Parsed(page).text
    assert all(words in text for words in ("request 8", "▲ miss: ", " lost ~", "▲ first difference", "Instead: "))
    assert "<ins" in page
    assert "✔" not in text


def test_the_reply_or_the_apis_error_is_shown(cli):
    refused = {"request": body(user("Shut?")), "status": 529, "response": {"error": {"message": "Overloaded"}}}
    log = write_log([answered(body(user("Open?")), {"type": "text", "text": "Since noon."}), refused])
    assert "REPLY Since noon." in Parsed(cli("render", log, "--html", "--request", 1).out).text
    text = Parsed(cli("render", log, "--html").out).text
    assert "The API answered 529: Overloaded" in text
    assert "✔" not in text


def test_the_cache_is_shaded_as_far_as_it_was_read_and_written(cli):
    classes = Parsed(cli("render", AGENT_LOG, "--html", "--request", 3).out).values_of("class")
    assert [name for name in classes if name.startswith("is-")] == ["is-read", "is-written", "is-uncached"]


def test_a_long_request_links_to_its_end(cli):
    page = Parsed(cli("render", AGENT_LOG, "--html").out)
    assert page.values_of("href") == ["#focus"]
    assert page.values_of("id") == ["focus"]


@pytest.mark.parametrize("separator", ["\n", " ", ""])
def test_a_long_text_folds_and_is_whole(separator):
    text = separator.join(f"word{number}" for number in range(3_000))
    shown, _, rest = folding(((text, ""),), 480).partition("<details")
    folded = rest.partition("</summary>")[2].removesuffix("</details>")
    assert len(shown) <= 480
    assert text in (shown + folded, f"{shown}\n{folded}")


@WHICH
def test_hostile_text_stays_text_and_nothing_is_fetched(cli, which):
    log = write_log(hostile_records(), "<img src=x>&.jsonl")
    written = cli("render", log, "--html", "--request", which).out
    page = Parsed(everything_in(written))
    tags = [tag for tag, _ in page.elements]
    assert tags.count("script") == (2 if which == "all" else 0)
    assert "img" not in tags
    assert not any("owned" in f"{attributes}" or "evil" in f"{attributes}" for _, attributes in page.elements)
    assert all(link.startswith("#") for link in page.values_of("href"))
    assert "</script><script>window.owned=1</script><!-- <img src=https://evil.example/a" in page.text
    assert "<@7>" in page.text
    assert not set("\0\x1b\u202e") & set(written)
    assert "default-src 'none'" in written
    assert "unsafe-" not in written


@WHICH
def test_credentials_are_hidden_wherever_they_stand(cli, monkeypatch, which):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "gw9Xk2Lm7Qp4Rt8V")
    call = {"type": "tool_use", "id": "a", "name": KEY, "input": {KEY: 1, "command": f"echo gw9Xk2Lm7Qp4Rt8V {KEY}"}}
    at_every_cut = [user("x" * length + KEY + " y" * 600) for length in (85, 180, 465)]
    server = {
        "type": "url",
        "name": "m",
        "url": "https://mcp.example/?token=Ur1Secret99",
        "authorization_token": "T0k3n",
    }
    request = body(*at_every_cut, assistant(call), mcp_servers=[server], metadata={"user_id": KEY})
    refused = {"request": request, "status": 401, "response": {"error": {"message": f"bad key {KEY}"}}}
    log = write_log([answered(body(user(KEY)), call), refused], f"{KEY}.jsonl")
    pages = everything_in(cli("render", log, "--html", "--request", which).out)
    pages += cli("render", write(request), "--html").out
    assert not any(secret in pages for secret in ("Zq7", "api03", "gw9X", "Ur1Secret99", "T0k3n"))


def test_a_key_that_runs_over_several_spans_is_hidden():
    html = inline(((f"use {KEY[:5]}", "dim"), (KEY[5:20], "added-words"), (f"{KEY[20:]} now", "name")))
    assert "Zq7" not in html
    assert Parsed(html).text.startswith("use sk-ant-")
    assert Parsed(html).text.endswith(" now")


@WHICH
def test_what_could_not_be_read_is_said_without_the_files_folder(cli, tmp_path, which):
    good = [answered(body(user(words))) for words in ("Open?", "Shut?")]
    file = tmp_path / "run.jsonl"
    file.write_text(jsonl(good[:1]) + '{"request": {"model": oops\n' + jsonl(good[1:]))
    page = everything_in(cli("render", file, "--html", "--request", which).out)
    assert "run.jsonl: line 2" in Parsed(page).text
    assert "✔" not in page
    assert tmp_path.name not in page


def test_rules_that_were_silenced_are_named(cli):
    page = cli("render", TOUR, "--html", "--ignore", "system-after-assistant").out
    assert "These rules were not checked: system-after-assistant." in page


def test_the_betas_of_the_header_stand_with_the_settings(cli):
    page = cli("render", write(body(user("Open?"))), "--html", "--beta", "a-1,b-2").out
    assert "} anthropic-beta: a-1, b-2" in Parsed(page).text


def test_a_rebuilt_request_is_called_approximate_and_gets_no_tick(cli):
    turns = [("user", "Open?"), ("assistant", [{"type": "text", "text": "Yes."}])]
    records = [
        {
            "type": role,
            "uuid": role,
            "parentUuid": "user" if role == "assistant" else None,
            "sessionId": "s",
            "message": {"id": role, "role": role, "model": "claude-opus-5-6", "content": content},
        }
        for role, content in turns
    ]
    text = Parsed(cli("render", write_log(records), "--html").out).text
    assert "approximate: rebuilt from an incomplete record" in text
    assert "✔" not in text


def test_a_simulated_answer_is_called_so(cli):
    log = write_log([answered(body(user("Open?"))) | {"simulated": True}])
    assert "simulated: nothing was sent" in cli("render", log, "--html").out


@WHICH
def test_a_redacted_page_keeps_the_diagnosis_and_nothing_of_the_content(cli, which):
    call = {"type": "tool_use", "id": "zebra_1", "name": "zebra_tool", "input": {"zebra_key": "zebra"}}
    tools = [{"name": "zebra_tool", "description": "zebra", "input_schema": {"type": "object"}}]
    first = body(user("zebra"), system="zebra", tools=tools, metadata={"user_id": "zebra"})
    second = first | {"messages": [user("zebra"), assistant(call), {"role": "system", "content": "zebra"}]}
    Path("zebra").mkdir()
    file = Path("zebra/zebra.jsonl")
    file.write_text(jsonl([answered(first, call)]) + '{"zebra": zebra\n' + json.dumps({"request": second}) + "\n")
    ran = cli("render", file, "--html", "--redact", "--request", which)
    page = everything_in(ran.out)
    assert "zebra" not in page.lower()
    assert all(words in page for words in ("Redacted log", "Parts of the log were not read.", "API: messages."))
    assert "Checked: every request has the same findings" in ran.err


UNFILLED = body(user(placeholder_for("question")))


@WHICH
def test_a_page_does_not_reassure_where_redaction_took_a_finding_away(cli, which):
    log = write_log([{"request": UNFILLED}, {"request": UNFILLED}])
    page = everything_in(cli("render", log, "--html", "--redact", "--request", which).out)
    assert "▲ redaction changed the diagnosis: placeholder" in page
    assert "✔ no findings" not in page
    assert ("▲ redaction changed the diagnosis of requests 1" in page) == (which == "all")


def test_the_redaction_of_a_draft_is_checked_too():
    workspace = Workspace.read_whole(Log("request.json", pasted=json.dumps(body(user("Open?")))), ())
    assert "✔ no findings" in request_page(PageSource.of(workspace).redacted())
    edited = workspace.draft.request.set(("messages", 0, "content"), placeholder_for("question"))
    workspace.draft.apply(Edit(edited, (), "paste"))
    page = request_page(PageSource.of(workspace).redacted())
    assert "▲ redaction changed the diagnosis: placeholder" in page
    assert "✔ no findings" not in page
    assert "Checked: every request" not in page


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--redact"], "--redact goes with --html"),
        (["--html", "--json"], "neither --tokens nor --json"),
        (["--html", TOUR], "one page of one file"),
        (["--html", "--request", "all", "--at", 1], "--at names a message of one request"),
        (["--html", "--at", 99], "--at 99 is past the end"),
        (["--html", "--request", 2], "there is no request 2"),
    ],
)
def test_options_that_make_no_page_are_refused(cli, options, complaint):
    ran = cli("render", TOUR, *options)
    assert (ran.status, ran.out) == (2, "")
    assert complaint in ran.err


def test_a_terminal_is_told_how_to_get_a_file(cli, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    ran = cli("render", TOUR, "--html")
    assert (ran.status, ran.out) == (2, "")
    assert "--html > page.html" in ran.err


SECRET = "Zq7Lm2Xw9Rt4Vb6Np8"


@pytest.mark.parametrize(
    "text",
    [
        "curl -H 'Authorization: Bearer {}' -v",
        "curl -H 'x-api-key: {}'",
        "Authorization: token {}",
        "git clone https://ann:{}@git.example/a",
        "GET https://api.example/v1?page=2&access_token={}&n=1",
        "PORT=80\nAWS_SECRET_ACCESS_KEY={}\n",
        "env: GITHUB_ACCESS_TOKEN={}",
        "GITHUB_TOKEN={}",
        '{{"clientSecret": "{}"}}',
        '"{{\\"password\\":\\"{}\\"}}"',
        "password = '{}'",
    ],
)
def test_what_a_text_calls_a_credential_is_hidden(text):
    assert html.unescape(inline(((text.format(SECRET), ""),))) == text.format("<hidden>")
    assert html.unescape(escaped(text.format(SECRET))) == text.format("<hidden>")  # as a title is


@pytest.mark.parametrize(
    "text",
    [
        "api_key = os.environ.get(name)",
        "token = getAccessTokenFromTheStore()",
        "Send a Bearer token to http://localhost:8080/a@b",
        f"tool_use_id: {SECRET}, max_tokens=1024, signature: {SECRET}",
    ],
)
def test_other_values_stay(text):
    assert inline(((text, ""),)) == text


@WHICH
def test_no_excerpt_shows_the_start_of_such_a_credential(cli, which):
    texts = [f"{'x' * length} {label}{SECRET}@h" for length in range(0, 130, 7) for label in ("Bearer ", "ftp://a:")]
    log = write_log([answered(body(user(texts[1]))), answered(body(*map(user, texts)))])
    assert "Zq7" not in everything_in(cli("render", log, "--html", "--request", which).out)


@WHICH
def test_an_error_does_not_quote_an_mcp_token(cli, which):
    request = body(
        user("Hi."), mcp_servers=[{"name": "m", "url": "https://mcp.example", "authorization_token": "T0k3n"}]
    )
    refused = {"request": request, "status": 400, "response": {"error": {"message": "m turned down T0k3n"}}}
    log = write_log([{"request": request, "failure": "lost T0k3n"}, refused])
    page = everything_in(cli("render", log, "--html", "--request", which).out)
    assert "m turned down &lt;hidden&gt;" in page
    assert "T0k3n" not in page


def test_it_names_no_key_of_the_app(cli):
    assert "types the first turn" not in cli("render", write(body()), "--html").out
