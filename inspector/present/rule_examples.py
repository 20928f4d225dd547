"""A rule's examples as text, for `inspector rules` and the app."""

from inspector.base.jsontext import dumps
from inspector.base.shortening import cut_and_counted
from inspector.base.values import Json
from inspector.rules.examples import Example

_LONGEST_VALUE = 400  # characters of JSON that an example shows whole


def spelled_out(example: Example) -> str:
    """An example as JSON, one message a line, under comments for what is not in the body."""
    request = example.request()
    settings = [f"  {dumps(key)}: {_short(request.get(key))}," for key in request.fields if key != "messages"]
    messages = ",\n".join(f"    {_short(message.value)}" for message in request.messages)
    return "\n".join([*_comments(example), "{", *settings, '  "messages": [', messages, "  ]", "}"])


def _comments(example: Example) -> list[str]:
    envelope = example.envelope
    known = {"platform": envelope.platform, "API version": envelope.api_version, "date": envelope.time}
    comments = [f"// {name}: {value}" for name, value in known.items() if value]
    if envelope.counting:
        comments.append("// sent for token counting")
    if envelope.batch:
        comments.append("// sent in a batch")
    if envelope.custom_id:
        comments.append(f"// custom_id: {envelope.custom_id}")
    if example.after:
        comments.append(f"// the request before it: {_short(example.after.request().body)}")
        if example.after.response:
            comments.append(f"// the reply to that: {_short(example.after.response['content'])}")
    if example.response:
        comments.append(f"// the API's answer: {_short(example.response)}")
    return comments


def _short(value: Json) -> str:
    text = dumps(value)
    if len(text) <= _LONGEST_VALUE:
        return text
    return cut_and_counted(text, _LONGEST_VALUE // 2)
