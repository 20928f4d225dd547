"""Rebuilds a thread continuation, which carries only its new messages, into the whole request."""

from msgspec.structs import replace

from inspector.api.message import Message
from inspector.api.request import Request


def whole_request(delta: Request, previous: Request, reply: Message | None) -> Request:
    """An ordinary request that shows the model the same. It is also the only form that can be sent again."""
    inherited = {key: previous.fields[key] for key in ("system", "tools") if key in previous.fields}
    own = delta.drop("thread", "system", "tools")
    history = previous.messages.extended([reply]) if reply else previous.messages
    return replace(own, fields=own.fields | inherited).with_messages(history.extended(delta.messages))
