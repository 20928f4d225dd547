"""Small agents, each with one costly habit, as the records of their logs."""

from datetime import timedelta

from inspector.rules.examples import text
from scripts.transcripts import START
from tests.support.agent_traffic import user

OPUS = "claude-opus-5-6"  # per million tokens: $4 input, $5 and $8 to write, $0.20 to read
OLD_SONNET = "claude-sonnet-4-6"  # has none of the mid-conversation features
MARK = {"type": "ephemeral"}
HOUR = {"type": "ephemeral", "ttl": "1h"}
RULES = "\n".join(f"Gate {gate} opens at high tide, and a boat that waits there pays no fee." for gate in range(120))


def tool(name, **more):
    schema = {"type": "object", "properties": {"berth": {"type": "string"}, "day": {"type": "string"}}}
    return {"name": name, "description": f"Looks up the {name} of a berth.", "input_schema": schema, **more}


def question(turn):
    return f"Question {turn}: which berth suits a ketch? " + "She draws two metres and comes in on the flood. " * 30


def answer(turn):
    return {"role": "assistant", "content": [text(f"Answer {turn}: berth {turn} on the north quay. " * 8)]}


def history(turn):
    """Of a chat, when the user has just asked question `turn`."""
    earlier = [message for n in range(turn) for message in (user(question(n)), answer(n))]
    return [*earlier, user(question(turn))]


def call(turn):
    block = {"type": "tool_use", "id": f"toolu_{turn}", "name": "depth", "input": {"berth": str(turn), "day": "Mon"}}
    return {"role": "assistant", "content": [block]}


def result(turn, content=None):
    content = content or f"Sounding {turn}. " + "Mud at three metres, shingle beyond. " * 60
    return user({"type": "tool_result", "tool_use_id": f"toolu_{turn}", "content": content})


def loop(turn):
    """Of a tool loop, after `turn` calls."""
    return [user("Survey the harbour."), *(message for n in range(turn) for message in (call(n), result(n)))]


def request(messages, **settings):
    body = {"model": OPUS, "max_tokens": 1024, "system": RULES, "cache_control": MARK, **settings}
    return {key: value for key, value in body.items() if value is not None} | {"messages": messages}


def logged(requests, seconds=10, **more):
    times = (START + timedelta(seconds=seconds * n) for n in range(len(requests)))
    return [
        {"time": time.isoformat(), "betas": [], "request": body, **more}
        for time, body in zip(times, requests, strict=True)
    ]


def chat(turns=5, seconds=10, varying=lambda turn: {}, **settings):
    """`varying` gives the settings of each turn, which may include its `messages`."""
    bodies = [request(**{"messages": history(turn), **settings, **varying(turn)}) for turn in range(turns)]
    return logged(bodies, seconds)


def clock(turn):
    return {"system": f"{RULES}\nThe time is 09:0{turn}."}


def single_calls(count=5, seconds=10, varying=lambda turn: {}, **settings):
    def alone(turn):
        return {"messages": [user(f"Is berth {turn} free?")], **varying(turn)}

    return chat(count, seconds, alone, **settings)
