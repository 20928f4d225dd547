"""What the command line tells the app. Importing this does not import Textual."""

from msgspec import Struct

from inspector.api.envelope import Envelope
from inspector.live.send.destination import Destination


class Options(Struct, frozen=True):
    defaults: Envelope = Envelope()
    ignore: frozenset[str] = frozenset()
    destination: Destination = Destination()
    sought: str = ""  # words that the listed sessions must hold
