"""Hands text to the user's own editor."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from inspector.api.errors import InputError
from inspector.api.jsontext import decode


def edit_externally(text: str, suffix: str) -> str | InputError:
    """The error is returned, not raised: the app must first take the terminal back."""
    command = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        with tempfile.TemporaryDirectory(prefix="inspector-") as folder:
            file = Path(folder, f"draft{suffix}")
            file.write_bytes(text.encode())
            status = subprocess.call([*shlex.split(command), file])
            if status:
                return InputError(f"{command} ended with status {status}, so nothing was changed.")
            edited = decode(file.read_bytes(), "utf-8-sig")
    except InputError as error:
        return error
    except (OSError, ValueError) as error:
        return InputError(f"Cannot run {command}: {error}. Set $EDITOR.")
    if text.endswith("\n"):
        return edited
    # Editors end the last line, and one byte is enough to lose the cache.
    return edited.removesuffix("\n")
