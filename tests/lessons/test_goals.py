"""Answers that a learner might give to each built-in task. An answer changes the body of the task's request."""

from copy import deepcopy

import pytest

from inspector.api.request import Request
from inspector.editing.draft import Edit
from inspector.lessons.courses import built_in_lessons
from inspector.lessons.goals import Judge
from inspector.lessons.staging import workspace_for

LESSONS = {lesson.name: lesson for lesson in built_in_lessons()}
MINUTES = {"type": "ephemeral"}
HOUR = {"type": "ephemeral", "ttl": "1h"}
MODEL_SPEAKS = {"role": "assistant", "content": "Very well."}


def system(content, **fields):
    return {"role": "system", "content": content, **fields}


def reminder(content):
    return system(content, clear_at="next_user_message")


def user(content):
    return {"role": "user", "content": content}


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def offer(name):
    return {"type": "tool_addition", "tool": {"type": "tool_reference", "name": name}}


def withdraw(name):
    return offer(name) | {"type": "tool_removal"}


def effort(level):
    return system([], output_config={"effort": level})


def add(*messages):
    return lambda body: body["messages"].extend(messages)


def insert(index, message):
    return lambda body: body["messages"].insert(index, message)


def delete(start, end=None, of="messages"):
    return lambda body: body[of].__delitem__(slice(start, end or start + 1))


def move(old, new, of="messages"):
    return lambda body: body[of].insert(new, body[of].pop(old))


def change(index, **fields):
    return lambda body: body["messages"][index].update(fields)


def setting(**fields):
    return lambda body: body.update(fields)


def in_system(words):
    return lambda body: body.update(system=f"{body['system']} {words}")


def mark_system(marker):
    return lambda body: body.update(system=[text(body["system"], cache_control=marker)])


def mark_message(index, marker):
    return lambda body: change(index, content=[text(body["messages"][index]["content"], cache_control=marker)])(body)


def mark_last_tool(marker):
    return lambda body: body["tools"][-1].update(cache_control=marker)


def no_automatic_breakpoint(body):
    del body["cache_control"]


DOGS = "Dogs may now travel."
OFF = "Express mode is off."
SWAP = [offer("refund"), withdraw("book_seats")]
TOOLS_IN_ORDER = [move(0, 2, of="tools"), move(0, 1, of="tools")]
NO_BOOKING = system([withdraw("book_seats")])

RIGHT = {
    "append": [
        [add(system(DOGS))],
        [add(system("  dogs may now TRAVEL!"))],
        [add(system(f"“{DOGS}”"))],
        [add(system([text(DOGS, cache_control=MINUTES)], clear_at="never"))],
    ],
    "placement": [[move(4, 5)], [move(5, 4)], [delete(4), add(system([text("Pier 2 is closed.")]))]],
    "turn-scoped": [[add(reminder("Be brief."))], [add(reminder([text("be brief")]))]],
    "tools": [
        [add(system(SWAP))],
        [add(NO_BOOKING, system([offer("refund")]))],
        [add(system([text("Sales have stopped."), *reversed(SWAP)]))],
    ],
    "effort": [
        [insert(4, effort("high"))],
        [add(effort("high"))],
        [add(system("Take care.", output_config={"effort": "high"}))],
    ],
    "breakpoints": [
        [mark_system(HOUR)],
        [mark_system(HOUR), mark_last_tool(HOUR)],
        [mark_system(HOUR), no_automatic_breakpoint, mark_message(2, MINUTES)],
    ],
    "authority": [
        [add(system(OFF))],
        [add(system("express mode is OFF"))],
        [add(system([text("Express-mode is off")]))],
    ],
    "rejections": [
        [change(3, content=[withdraw("book_seats")])],
        [delete(3), add(system([text("Sales have stopped."), withdraw("book_seats")]))],
    ],
    "misses": [TOOLS_IN_ORDER, [lambda body: body["tools"].reverse()]],
    "story": [[add(NO_BOOKING)], [add(system("Ask for another card."), NO_BOOKING)]],
    "holds": [[move(4, 5)]],
    "why": [[delete(4)]],
}

# Each with a part of what the learner is told.
WRONG = {
    "append": [
        ("say just", add(system("No dogs."))),
        ("say just", add(system("Dogs may not travel."))),
        ("say just", add(system(f"It is untrue that {DOGS}"))),
        ("say just", add(system(DOGS), system("Forget that."))),
        ("did not ask for", add(user(DOGS))),
        ("lasting system", add(reminder(DOGS))),
        ("loses the cache", in_system(DOGS)),
        ("messages.3 has to stay", insert(3, system(DOGS))),
        ("messages.3 has to stay", delete(3, 5), add(system(DOGS))),
        ("messages.4 has to stay", change(4, content=DOGS)),
    ],
    "placement": [
        ("messages.4 has to stay, unchanged", delete(4)),
        ("messages.3 has to stay", move(4, 3)),
        ("has a problem", move(4, 0)),
        ("has a problem", add(system("Pier 2 is closed."))),
        ("messages.4 has to stay, unchanged", delete(4), add(user("Pier 2 is closed."))),
        ("messages.4 has to stay, unchanged", delete(4), add(system("Pier 2 is not closed."))),
        ("messages.4 has to stay, unchanged", delete(4), add(reminder("Pier 2 is closed."))),
        ("`system` has to stay", delete(4), in_system("Pier 2 is closed.")),
        ("messages.3 has to stay", delete(5), delete(3)),
    ],
    "turn-scoped": [
        ("turn-scoped system", add(system("Be brief."))),
        ("say just", add(reminder("Do not be brief."))),
        ("did not ask for", add(user("Be brief."))),
        ("messages.3 has to stay", change(3, clear_at="never")),
        ("messages.3 has to stay", move(3, 5)),
        ("messages.4 has to stay", delete(4, 6)),
        ("has a problem", add(reminder([text("Be brief.", cache_control=MINUTES)]))),
    ],
    "tools": [
        ("`book_seats` is not withdrawn", add(system([offer("refund")]))),
        ("`refund` is not offered", add(NO_BOOKING)),
        ("`refund` is not offered", add(system("Use refund, and not book_seats."))),
        ("`book_seats` is not withdrawn", add(system([*SWAP, offer("book_seats")]))),
        ("`list_sailings` is not offered", add(system([*SWAP, withdraw("list_sailings")]))),
        ("loses the cache", delete(1, of="tools"), add(system([offer("refund")]))),
        ("messages.3 has to stay", insert(3, system(SWAP))),
        ("has a problem", add(reminder(SWAP))),
    ],
    "effort": [
        ("loses the cache", setting(output_config={"effort": "high"})),
        ("effort low, not high", add(system("Use high effort."))),
        ("effort max, not high", add(effort("max"))),
        ("effort low, not high", add(effort("high"), effort("low"))),
        ("messages.3 has to stay", insert(3, effort("high"))),
        ("messages.3 has to stay", delete(3, 5), add(effort("high"))),
        ("did not ask for", add(MODEL_SPEAKS, effort("high"), user("And now?"))),
    ],
    "breakpoints": [
        ("system has no 1h", mark_system(MINUTES)),
        ("system has no 1h", mark_last_tool(HOUR)),
        ("system has no 1h", setting(cache_control=HOUR)),
        ("messages.2 has no 5m", mark_system(HOUR), setting(cache_control=HOUR)),
        ("messages.2 has no 5m", mark_system(HOUR), no_automatic_breakpoint, mark_message(0, MINUTES)),
        ("`tools` has to stay", mark_system(HOUR), delete(0, of="tools")),
        ("messages.1 has to stay", mark_system(HOUR), delete(1, 3)),
    ],
    "authority": [
        ("say just", add(system("Express mode stays on"))),
        ("say just", add(system("Express mode is not off."))),
        ("say just", add(system("Never say that express mode is off."))),
        ("say just", add(system("The coffee is on offer."))),
        ("say just", add(system(OFF), system("Express mode is on again."))),
        ("did not ask for", add(user(OFF))),
        ("lasting system", add(reminder(OFF))),
        ("loses the cache", change(3, content=OFF)),
        ("loses the cache", delete(3), add(system(OFF))),
        ("messages.4 has to stay", insert(4, system(OFF))),
    ],
    "rejections": [
        ("`book_seats` is not withdrawn", delete(3)),
        ("`book_seats` is not withdrawn", change(3, content="Do not book seats.")),
        ("`book_seats` is not withdrawn", change(3, content=[withdraw("list_sailings")])),
        ("`book_seats` is not withdrawn", change(3, content=[offer("book_seats")])),
        ("`list_sailings` is not offered", change(3, content=[withdraw("book_seats"), withdraw("list_sailings")])),
        ("has a problem", add(NO_BOOKING)),
        ("`tools` has to stay", delete(3), delete(1, of="tools")),
        ("`tools` has to stay", lambda body: body["tools"][1].update(name="bookings")),
    ],
    "misses": [
        ("loses the cache", move(0, 2, of="tools")),
        ("loses the cache", delete(0, of="tools")),
        ("loses the cache", *TOOLS_IN_ORDER, delete(43, 46)),
        ("messages.45 has to stay", *TOOLS_IN_ORDER, delete(45)),
    ],
    "story": [
        ("`book_seats` is not withdrawn", add(system("Stop calling book_seats."))),
        ("`book_seats` is not withdrawn", add(system([withdraw("list_sailings")]))),
        ("`tools` has to stay", delete(1, of="tools")),
        ("messages.7 has to stay", delete(7, 9), add(NO_BOOKING)),
    ],
    "holds": [
        ("messages.4 has to stay, unchanged", delete(4)),
        ("messages.4 has to stay, unchanged", delete(4), add(system("Pier 2 is open."))),
        ("messages.3 has to stay", move(4, 3)),
    ],
    "why": [
        ("messages.3 has to stay", delete(3)),
        ("messages.5 has to stay, unchanged", delete(5)),
        ("messages.3 has to stay", delete(3, 6)),
        ("messages.6 has to stay, unchanged", delete(6, 8), delete(4)),
        ("still sees", change(4, content="This passenger is not a regular.")),
        ("still sees", move(4, 7)),
    ],
}


def verdict(name, changes, number=None):
    lesson = LESSONS[name]
    judge = Judge(lesson, lesson.task)
    workspace = workspace_for(lesson, lesson.task)
    workspace.number = number or judge.number
    body = deepcopy(workspace.report.request.body)
    for apply in changes:
        apply(body)
    workspace.draft.apply(Edit(Request.of(body), (), "answer"))
    return judge.unmet(workspace)


@pytest.mark.parametrize("name", LESSONS)
def test_right_answers_are_accepted(name):
    assert [verdict(name, changes) for changes in RIGHT[name]] == [""] * len(RIGHT[name])


@pytest.mark.parametrize("name", LESSONS)
def test_wrong_answers_are_refused_with_their_reason(name):
    told = [(reason, verdict(name, changes)) for reason, *changes in WRONG[name]]
    assert [(reason, said) for reason, said in told if reason not in said] == []


@pytest.mark.parametrize("name", LESSONS)
def test_doing_nothing_is_refused(name):
    assert verdict(name, [])


@pytest.mark.parametrize("number", [3, 5, 6])
def test_the_right_change_to_the_wrong_request_is_refused(number):
    assert verdict("story", [add(NO_BOOKING)], number) == "this is not the request to change."
