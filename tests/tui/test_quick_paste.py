"""A paste comes as one event, however the terminal cuts it up."""

import pytest
from textual import events

from inspector.tui.quick_paste import PasteParser

PASTED = "one\r\x1b[31mtwo\x1b[0m ~ \x1b[201 three"


@pytest.mark.parametrize("size", [1, 2, 5, 6, 7, 100])
def test_a_paste_is_whole_and_the_keys_around_it_keep_their_order(size):
    rest = f"{PASTED}\x1b[201~b"
    chunks = ["a\x1b[200~", *(rest[start : start + size] for start in range(0, len(rest), size))]
    parser = PasteParser()
    parsed = [event for chunk in [*chunks, "\x1b[200~again\x1b[201~"] for event in parser.feed(chunk)]
    taken = [event.text if isinstance(event, events.Paste) else event.key for event in parsed]
    assert taken == ["a", PASTED, "b", "again"]
