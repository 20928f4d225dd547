"""The theme and the view choices, kept from one run to the next."""

from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct

from inspector.base.errors import InputError
from inspector.base.files import PRIVATE, data_folder, data_path, write_atomically

_FILE = "preferences.json"


class Preferences(Struct, frozen=True):
    dark: bool = True
    zoomed: Literal["both", "left", "right"] = "both"
    plain: bool = False
    as_json: bool = False
    in_force: bool = False


def load_preferences() -> Preferences:
    """The stored preferences. They are a convenience, so a file that cannot be read only means the defaults."""
    try:
        return msgspec.json.decode(data_path(_FILE).read_bytes(), type=Preferences)
    except (OSError, msgspec.DecodeError):
        return Preferences()


def store_preferences(preferences: Preferences) -> None:
    with suppress(InputError):
        write_atomically(data_folder() / _FILE, msgspec.json.encode(preferences), PRIVATE)
