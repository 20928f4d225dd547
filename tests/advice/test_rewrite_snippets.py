"""The code of the remedies that change what a request says sends the very requests that were priced."""

import pytest

from inspector.advice.adviser import Adviser
from inspector.advice.remedies import REMEDIES
from tests.support.agents import OLD_SONNET, OPUS
from tests.support.helpers import analysed
from tests.support.snippets import Program, run

VERTEX = (
    f"https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/anthropic/models/{OPUS}:rawPredict"
)
ASK = 'messages.append({"role": "user", "content": user_input})'
KEEP = "messages.append(answer(turn))"


def program(remedy, setup, each_turn, before, after, model=OPUS, keep=KEEP, **more):
    common = f'messages = []\nsettings = dict(model="{model}", max_tokens=64, system=RULES, cache_control=MARK)'
    start = f"user_input = question(turn)\n{each_turn}"
    return Program(
        remedy=remedy,
        setup=f"{common}\n{setup}",
        before="\n".join([start, *before, keep]),
        after="\n".join([start, *after, keep]),
        **more,
    )


def send(changes="", messages="messages"):
    return f"client.beta.messages.create(**settings | dict({changes}), messages={messages})"


def changing_system(remedy, state, **more):
    whole = '(RULES + "\\n" + state).strip()'
    first = f"system = {whole}; last_state = state" if remedy == "append-system" else 'last_state = ""'
    before = [ASK, send(f"system={whole}")]
    after = [f"if not turn: {first}", "SNIPPET", send("system=system")]
    return program(remedy, "FIXED_TEXT = RULES", f"state = {state}", before, after, **more)


def changing_tools(tools, **more):
    names = '[["depth", "fee"], ["depth"], ["depth", "tide"], ["depth", "fee", "tide"]][turn // 2]'
    setup = f'tools = {tools}\noffered = defined = {{name: tool(name) for name in ("depth", "fee")}}'
    before = [ASK, send("tools=list(wanted.values())")]
    return program(
        "tool-changes", setup, f"wanted = {{name: tool(name) for name in {names}}}", before, ["SNIPPET"], **more
    )


CLOCK = 'f"The time is 09:0{turn // 2}."'
PROGRAMS = {
    "a clock": changing_system("append-system", CLOCK),
    "a permission that comes and goes": changing_system(
        "append-system", '"The skipper has signed, so you may waive the fee for any berth." * (2 <= turn < 5)'
    ),
    "a clock from the first turn": changing_system("move-volatile", CLOCK),
    "a clock on an older model": changing_system("move-volatile", CLOCK, model=OLD_SONNET),
    "a count from the first turn": changing_system("move-volatile", 'f"Berths left: {9 - turn // 2}"'),
    "a clock before single calls": program(
        "move-volatile",
        "FIXED_TEXT = RULES\ndel settings['cache_control']",
        'varying_text = f"Now: 09:0{turn}"\nmessages = [user(user_input)]',
        [send('system=[text(varying_text + "\\n" + RULES, cache_control=HOUR)]')],
        ["SNIPPET", send("system=system")],
    ),
    "a page after a manual, asked about twice": program(
        "move-volatile",
        "FIXED_TEXT = RULES\ndel settings['cache_control'], settings['system']",
        'varying_text = "abcd"[turn // 2] * 9 + " is a rock. Keep clear." * 40\nmessages = [user("", user_input)]',
        [send(messages='[user(text(RULES + "\\n" + varying_text, cache_control=MARK)), answer(0), user(user_input)]')],
        ['messages = [user(""), answer(0), user(user_input)]', "SNIPPET", send()],
    ),
    "a reminder": program(
        "turn-scoped",
        "",
        'reminder = f"<note>{turn} boats are waiting.</note>" if turn % 3 else ""',
        [send(messages="[*messages, user(user_input, *filter(None, [reminder]))]"), ASK],
        ["SNIPPET"],
    ),
    "reminders that are tidied away": program(
        "turn-scoped",
        'settings["betas"] = ["mid-conversation-system-clear-at-2026-08-21"]',
        'new_messages = [user(user_input), {"role": "system", "clear_at": "next_user_message", "content": "Hush."}]',
        ['messages = [one for one in messages if one["role"] != "system" or turn % 3] + new_messages', send()],
        ["SNIPPET", send()],
    ),
    "tools that are defined inline": changing_tools('[tool("depth"), tool("fee")]'),
    "tools that are deferred": changing_tools(
        '[tool("depth"), tool("fee"), tool("tide", defer_loading=True)]', url=VERTEX
    ),
    "an effort": program(
        "message-effort",
        'last_effort = "high"\nsettings["output_config"] = {"effort": "high"}',
        'effort = "low" if 2 <= turn < 5 else "high"',
        [ASK, send('output_config={"effort": effort}')],
        ["SNIPPET"],
    ),
    "tools from a set": program(
        "stable-order",
        'TOOL_NAMES = ["tide", "depth", "fee"]',
        "tools = [tool(TOOL_NAMES[(turn + n) % 3]) for n in range(3)]",
        [ASK, send("tools=tools")],
        [ASK, "SNIPPET", send("tools=tools")],
    ),
    "inputs from a database": program(
        "stable-order",
        'stored = "[]"\nsettings["tools"] = [tool("depth")]',
        "new_messages = loop(turn)[-2:]\n"
        'if turn: new_messages[0]["content"][0]["input"] = {"day": "Mon", "berth": str(turn)}',
        ["messages = json.loads(json.dumps(messages, sort_keys=True)) + new_messages", send()],
        ["SNIPPET", send()],
        keep="",
    ),
}


def reports_of(records):
    """The programs keep replies of their own, which are the same in both runs."""
    return analysed(*({key: value for key, value in record.items() if key != "response"} for record in records))


def as_cached(request):
    prompt = [request.get("system"), request.get("tools"), request.get("output_config")]
    return prompt, [message.key for message in request.messages]


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_the_code_sends_what_was_priced(program):
    (remedy,) = [remedy for remedy in REMEDIES if remedy.name == program.remedy]
    advice = Adviser(reports_of(run(program))).tried([remedy])
    assert advice.pays
    mended = reports_of(run(program, advice.applied.steps[remedy].code))
    assert [report.exchange.status for report in mended] == [200] * program.turns
    assert [as_cached(one.request) for one in mended] == [as_cached(one.request) for one in advice.after.reports]
    assert advice.before.usd - sum(report.cost for report in mended) == pytest.approx(advice.saves_usd, rel=0.02)
