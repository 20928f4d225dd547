"""Conversations at 80x24, through the real SDK to a server on loopback."""

import json
from pathlib import Path

import inspector
from inspector.editing.recovery import abandoned_backups
from inspector.editing.workspace import new_request
from inspector.rules.examples import ASK, MARK, TOOLS, assistant, call, result, text, thought
from scripts.loopback import Answer, events, refusal
from scripts.pilot import using
from tests.support.helpers import LONG, body, write, write_log

SMALL = (80, 24)


def said(words):
    return {"role": "user", "content": words}


def roles(messages):
    return " ".join(message["role"] for message in messages)


def shown(person):
    return person.main.view.request.get("messages")


async def sends(person, keys):
    """Presses keys that end in a send, approves it if asked to, and waits for the answer."""
    workspace = person.main.workspace
    before = workspace.sends
    await person.press(keys)
    await person.until(lambda: workspace.sends > before or "Send this request?" in person.screen)
    if workspace.sends == before:
        await person.press("enter")
        await person.until(lambda: workspace.sends > before)
    await person.pilot.pause()


async def say(person, words):
    await person.press("i")
    await person.type(words)
    await sends(person, "enter")


async def add(person, letter, words, closing="escape"):
    await person.press(f"a {letter}")
    await person.type(words)
    await person.press(closing)


async def test_five_turns_a_rerun_and_a_comparison(server):
    lookup = call("toolu_1", "webcam", input={})
    replies = [[thought(), text("It is **open**.")], [text("Until dusk.")], [lookup], [text("Clear.")], [text("Bye.")]]
    server.answers += [Answer(events(*reply, stop="tool_use" if lookup in reply else "end_turn")) for reply in replies]
    server.answers.append(Answer(events("It is shut.")))
    async with using(new_request(), size=SMALL) as person:

        async def turn(words):
            await say(person, words)
            *request, reply = shown(person)
            assert server.received[-1].json["messages"] == request
            assert reply == assistant(*replies[len(server.received) - 1])
            assert "✖" not in person.screen

        assert ("Waiting for you" in person.screen, "✖" in person.screen) == (True, False)
        await turn("Is the pass open?")
        assert "It is open." in person.screen
        await add(person, "r", "Be brief.")
        assert ("This goes after your next turn." in person.screen, "✖" in person.screen) == (True, False)
        await turn("How long?")
        assert "no breakpoint" not in person.screen  # it is too short to be cached
        await add(person, "n", "webcam", "enter")
        assert "the prefix" not in person.screen  # nothing was cached, and the chat only goes on
        await turn("Look.")
        assert "Waiting for tool results" in person.screen
        await add(person, "r", "No guesses.")
        await turn("sunny")
        await turn("Thanks.")
        before = shown(person)
        assert roles(before) == (
            "user assistant user system assistant user system assistant user system assistant user assistant"
        )
        assert before[8]["content"] == [result("toolu_1", "sunny")]

        person.main.rows.go_to(("messages", 0))
        await add_to_row(person, " In May?")
        await person.see("r rerun from here")
        await sends(person, "r")
        assert server.received[-1].json["messages"] == [said("Is the pass open? In May?")]
        assert shown(person) == [said("Is the pass open? In May?"), assistant(text("It is shut."))]
        assert person.main.view.report.label.text == "branch of 5: Is the pass open? In May?"
        await person.press("d enter")
        assert all(words in person.screen for words in ("In May?", "**open**", "It is shut."))
        await person.press("escape comma")
        assert shown(person) == before
        await say(person, "One more.")
        assert server.received[-1].json["messages"] == [*before, said("One more.")]


async def add_to_row(person, words):
    await person.press("e")
    await person.type(words)
    await person.press("escape")


async def test_asking_again_keeps_the_earlier_reply_and_what_waits(server):
    server.answers += [Answer(events("Yes.")), refusal(429, "rate_limit_error", "no"), Answer(events("No."))]
    async with using(write(body(ASK)), size=SMALL) as person:
        await sends(person, "s")
        await add(person, "r", "Be brief.")
        await sends(person, "s")
        assert (shown(person)[1], "429" in person.screen) == (assistant(text("Yes.")), True)
        await sends(person, "s")
        assert [received.json["messages"] for received in server.received] == [[ASK]] * 3
        assert (roles(shown(person)), len(person.main.workspace.reports)) == ("user assistant system", 3)
        assert "✖" not in person.screen
        await person.press("d")
        assert "▌     ↑ the earlier reply" in person.screen
        await person.press("enter")
        assert ("Yes." in person.screen, "No." in person.screen) == (True, True)


async def test_a_resend_and_a_rerun_are_marked_and_are_no_misses(server):
    usages = [(0, 3000), (3000, 20), (3020, 0), (3000, 0)]
    for read, written in usages:
        usage = {"input_tokens": 3, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        server.answers.append(Answer(events("Yes.", **usage)))
    async with using(write(body(said("Open?"), system=LONG, cache_control=MARK)), size=SMALL) as person:
        await sends(person, "s")
        await say(person, "Sure?")
        await sends(person, "s")
        person.main.rows.go_to(("messages", 1))
        await sends(person, "r")
        reports = person.main.workspace.reports
        await person.press("v")
        assert ("resend of 2: Sure?" in person.screen, "branch of 3: Open?" in person.screen) == (True, True)
    assert [report.label.text for report in reports] == ["Open?", "Sure?", "resend of 2: Sure?", "branch of 3: Open?"]
    assert [report.lost_cache for report in reports] == [False] * 4


async def test_the_approval_gives_the_size_that_the_title_gives(server):
    response = {"type": "message", "content": [text("Yes.")], "usage": {"input_tokens": 90}}
    async with using(write_log([{"request": body(said("Open? " * 30)), "response": response}]), size=SMALL) as person:
        await person.press("s")
        await person.see("~90 input tokens")
        assert "90 tokens" in person.lines[0]


async def test_invalid_thinking_offers_a_rerun_and_a_fix(server):
    server.answers.append(Answer(events(thought(), "Yes.")))
    binding = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "error"}}
    async with using(write(body(said("Open?"), thinking=binding)), size=SMALL) as person:
        await sends(person, "s")
        await say(person, "Sure?")
        person.main.rows.go_to(("messages", 0))
        await add_to_row(person, "!")
        await person.press("s")
        await person.see("rerun from messages.0")
        await person.press("f")
        await person.see("enter apply")
        await person.press("escape s")
        await sends(person, "r")
    assert server.received[-1].json["messages"] == [said("Open?!")]


async def test_a_rerun_keeps_turns_that_were_never_sent(server):
    written = [said("Open?"), assistant(text("Yes.")), said("Sure?")]
    async with using(write(body(*written)), size=SMALL) as person:
        person.main.rows.go_to(("messages", 0))
        await sends(person, "r")
        assert shown(person) == [written[0], assistant(text("Noted."))]
        await person.press("comma")
        assert shown(person) == written


async def test_a_saved_chat_can_be_sent_and_opens_with_its_reply(server):
    file = write(body(ASK), "chat.json")
    async with using(file, size=SMALL) as person:
        await sends(person, "s")
        await say(person, "Sure?")
        await add(person, "r", "Be brief.")
        conversation = shown(person)
        await person.press("ctrl+s")
        await person.see("Saved")
        await person.press("c x n enter")
        await person.see("Wrote")
    for saved in (json.loads(file.read_text()), json.loads(Path("request.json").read_text())):
        assert saved["messages"] == server.received[-1].json["messages"]
        assert [finding for finding in inspector.check(saved) if finding.severity == "error"] == []
    async with using(file, size=SMALL) as person:
        assert (shown(person), "Waiting for you" in person.screen) == (conversation, True)


async def test_a_chat_that_was_never_saved_comes_back_waiting(server):
    file = write(body(ASK))
    async with using(file, size=SMALL) as person:
        await sends(person, "s")
    assert len(abandoned_backups()) == 1
    async with using(file, size=SMALL) as person:
        await person.see("Unsaved draft")
        await person.press("enter")
        assert shown(person) == [ASK, assistant(text("Noted."))]
        assert ("Waiting for you" in person.screen, "✖" in person.screen) == (True, False)


async def test_an_empty_request_says_how_to_begin():
    async with using(write(body()), size=SMALL) as person:
        assert ("i types the first turn" in person.screen, "on record" in person.screen) == (True, False)


async def test_a_logged_reply_outlasts_an_edit(server):
    response = {"type": "message", "role": "assistant", "content": [text("Yes.")]}
    async with using(write_log([{"request": body(said("Open?")), "response": response}]), size=SMALL) as person:
        person.main.rows.go_to(("messages", 0))
        await add_to_row(person, "!")
        assert "Yes." in person.screen
        await say(person, "Sure?")
    assert server.received[0].json["messages"] == [said("Open?!"), assistant(text("Yes.")), said("Sure?")]


async def test_results_can_be_given_one_at_a_time(server):
    server.answers.append(Answer(events(call("toolu_1"), call("toolu_2"), stop="tool_use")))
    async with using(write(body(ASK, tools=TOOLS)), size=SMALL) as person:
        await sends(person, "s")
        await person.press("i a enter escape")
        assert ("Waiting for tool results" in person.screen, "✖" in person.screen) == (True, False)
        await add(person, "r", "Be brief.")
        await sends(person, "s b enter")
    messages = server.received[1].json["messages"]
    assert roles(messages) == "user assistant user system"
    assert messages[2]["content"] == [result("toolu_1", "a"), result("toolu_2", "b")]


async def test_a_reply_has_the_screen_and_its_request_one_size(server):
    server.answers += [
        Answer(events("Yes.")),
        Answer(events("\n".join(f"- **{n}** m" for n in range(40)), input_tokens=880)),
    ]
    async with using(write(body(ASK)), size=SMALL) as person:
        await sends(person, "s")
        await say(person, "Heights?")
        assert sum("• " in line for line in person.lines) >= 18
        assert ("880 tokens" in person.lines[0], "880 uncached" in person.screen) == (True, True)
        await person.press("z")
        assert ("- **" in person.screen, "• " in person.screen) == (True, False)


async def test_a_dropped_stream_is_a_failure_and_its_words_are_kept(server):
    server.answers += [Answer(events("Yes.")), Answer(events("The pass is open.")[:4])]
    async with using(write(body(ASK)), size=SMALL) as person:
        await sends(person, "s")
        await say(person, "Sure?")
        assert "✖ failed" in person.lines[0]
        assert "✖" in "".join(person.lines[1:4])
        assert shown(person)[-1] == assistant(text("The pass "))
        screen = "".join(person.lines)
        assert (screen.count("The stream stopped"), screen.count("The reply broke off")) == (1, 1)
