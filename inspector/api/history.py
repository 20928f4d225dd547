"""The messages of a request."""

from inspector.api.message import Message
from inspector.api.shared_list import SharedList


class History(SharedList[Message]):
    """Each request of a log repeats the messages of the one before, so the two share their storage."""

    __slots__ = ()
