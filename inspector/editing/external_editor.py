"""Hands text to the user's own editor."""

import os
import shlex
import subprocess
from pathlib import Path

from inspector.base.errors import InputError, naming
from inspector.base.jsontext import decode


def run_editor(file: Path) -> InputError | None:
    """Runs the user's editor on a file.

    The error is returned, not raised: the app must first take the terminal back.
    """
    command = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        status = subprocess.call([*shlex.split(command), file])
    except (OSError, ValueError) as error:
        return InputError(f"Cannot run {command}: {error}. Set $EDITOR.")
    if status:
        return InputError(f"{command} ended with status {status}.")
    return None


def saved_text(file: Path) -> str:
    with naming(str(file)):
        return decode(file.read_bytes(), "utf-8-sig")


def without_added_newline(edited: str, given: str) -> str:
    """The edited text without a final newline that the given one lacked.

    Editors end the last line, and one byte is enough to lose the cache.
    """
    if given.endswith("\n"):
        return edited
    return edited.removesuffix("\n")
