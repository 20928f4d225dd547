"""Whether lines that are appended to a file will be read back."""

from pathlib import Path
from typing import IO

from inspector.base.errors import InputError, naming
from inspector.logs import streams
from inspector.logs.layout import FileLayout, binary_layout, text_layout

_LOG_START = b'{"format": '
_ADVICE = "so lines added to it could not be read; name another file"


def check_appendable(file: Path) -> None:
    """Raises `InputError` unless the file is new, empty or a log in UTF-8. To a gzip file, append gzip members."""
    if not file.is_file():
        return
    with naming(str(file)), file.open("rb") as stream:
        try:
            is_log = _is_log(streams.unpacked(stream), file.name)
        except streams.DamagedGzip as error:
            raise InputError(f"{error.cause}, {_ADVICE}") from None
        except InputError:
            is_log = False
        if not is_log:
            raise InputError(f"this is not a JSON Lines log in UTF-8, {_ADVICE}")


def _is_log(stream: IO[bytes], name: str) -> bool:
    start = streams.start_of(stream, len(_LOG_START))
    if _LOG_START.startswith(start.strip(b"\r\n")):  # empty, or ours, even if the disk filled up in the first line
        return True
    if binary_layout(stream):
        return False
    text, _ = streams.as_utf8(stream)
    return text is stream and text_layout(stream, name) is FileLayout.LINES
