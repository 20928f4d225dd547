"""Hypothesis strategies for requests and logs."""

from hypothesis import strategies as st

from inspector.rules.examples import (
    MARK,
    addition,
    assistant,
    call,
    inline,
    reminder,
    result,
    system,
    text,
    thought,
    tool,
    user,
)
from scripts import mutate
from tests.support.helpers import LONG, at, body

TOOLS = [tool(), tool("webcam", defer_loading=True)]
IMAGE = {"type": "image", "source": {"type": "url", "url": "https://roads.example/pass.png"}}


def rarely(one_in):
    return st.integers(1, one_in).map(lambda number: number == one_in)


@st.composite
def turns(draw, name):
    """One or more messages that may follow a user turn. `name` makes their text and ids their own."""
    call_id = "toolu_again" if draw(rarely(6)) else f"toolu_{name}"
    marks = {"cache_control": MARK} if draw(rarely(10)) else {}
    output = [IMAGE] if draw(rarely(8)) else f"Frost {name}"
    loop = [assistant(thought(f"sig{name}"), call(call_id)), user(result(call_id, output, **marks))]
    choices = [
        loop,
        [*loop, reminder(f"Reminder {name}")],
        [assistant(f"Answer {name}"), user(text(f"Question {name}", **marks))],
        [system(f"Rule {name}")],
        [system(addition("webcam"))],
        [system(inline(tool(f"tool_{name}")))],
        [system(output_config={"effort": "low"})],
    ]
    return draw(st.sampled_from(choices))


@st.composite
def requests(draw, name="a", most_turns=6):
    """A request body, which may well be invalid."""
    messages = [user(f"Is the pass {name} open today?")]
    for number in range(draw(st.integers(0, most_turns))):
        messages += draw(turns(f"{name}{number}"))
    return body(*messages, tools=TOOLS, system=LONG[:3000], cache_control=MARK)


@st.composite
def damaged(draw, values, times=1):
    """One of `values`, with parts replaced, removed or added."""
    return mutate.damaged(draw(values), draw(st.randoms(use_true_random=True)), times)


def _slid(messages):
    return [messages[0], *messages[1:][-10:]]


def _pruned(messages):
    def stub(message):
        is_result = isinstance(message["content"], list) and any("tool_use_id" in x for x in message["content"])
        return user(message["content"][0] | {"content": "[pruned]"}) if is_result else message

    return [*map(stub, messages[:-6]), *messages[-6:]]


@st.composite
def logs(draw, most_requests=16):
    """Log records of interleaved conversations that grow, slide, are pruned, lose a message or are answered."""
    names = "abcd"[: draw(st.integers(1, 4))]
    bodies = {name: draw(requests(name, most_turns=8)) for name in names}
    shapes = {name: draw(st.sampled_from([list, _slid, _pruned])) for name in names}
    records = []
    for number in range(draw(st.integers(2, most_requests))):
        name = draw(st.sampled_from(names))
        messages = bodies[name]["messages"]
        if len(messages) > 1 and draw(rarely(6)):
            del messages[draw(st.integers(1, len(messages) - 1))]
        request = bodies[name] | {"messages": shapes[name](messages)}
        if draw(rarely(8)):
            request = draw(damaged(st.just(request)))
        following = draw(turns(f"{name}r{number}"))
        record = at(40 * number, request)
        if following[0]["role"] == "assistant" and draw(st.booleans()):
            record |= {"status": 200, "response": following[0] | {"type": "message"}}
        records.append(record)
        messages += following
    return records
