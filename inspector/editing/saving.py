"""A request as a file. What was not edited keeps its bytes, and a failed save leaves the old file whole."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from inspector.api.request import LISTED, Request
from inspector.base.errors import InputError, naming
from inspector.base.files import PRIVATE, data_folder, data_path, write_atomically
from inspector.base.jsontext import dumps
from inspector.base.splice import members, refill_array, refill_object
from inspector.logs.log import Document, Log

_KEPT_ENDS = "replies"  # the folder


def standalone(request: Request) -> Request:
    """The request with the betas, the model and the ids in its body, where a log had them beside it."""
    if request.envelope.betas:
        request = request.with_betas(())
        request = replace(request, envelope=replace(request.envelope, betas=()))
    if request.envelope.model and "model" not in request.fields and not request.bare:
        request = request.set(("model",), request.envelope.model)
    for name, value in request.ids.items():
        request = replace(request.set((name,), value), envelope=replace(request.envelope, **{name: None}))
    return request


def text_of(request: Request, document: Document | None = None) -> str:
    """The request's JSON, laid out like the document that it came from, or else a field or a message a line."""
    layout = document.text if document else ""
    is_only_messages = request.bare and request.fields == {"messages": LISTED}
    if is_only_messages and _opens_with("[", layout):
        return _messages_text(request, layout, indent="")
    if is_only_messages:
        return _messages_text(request, "", indent="") + "\n"
    if _opens_with("{", layout):
        written = {member.key: member.text for member in members(layout)}
        return refill_object(layout, _field_texts(request, written.get("messages", "")))
    lines = [f"  {dumps(key)}: {text}" for key, text in _field_texts(request, "").items()]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _opens_with(bracket: str, layout: str) -> bool:
    return layout.lstrip().startswith(bracket)


def _field_texts(request: Request, messages_layout: str) -> dict[str, str]:
    texts = {}
    for key, part in request.fields.items():
        if part is LISTED:
            texts[key] = _messages_text(request, messages_layout, indent="  ")
        else:
            texts[key] = part.raw.decode()
    return texts


def _messages_text(request: Request, layout: str, *, indent: str) -> str:
    texts = [message.raw.decode() for message in request.messages]
    if _opens_with("[", layout):
        return refill_array(layout, texts)
    if not texts:
        return "[]"
    lines = ",".join(f"\n{indent}  {text}" for text in texts)
    return f"[{lines}\n{indent}]"


def would_replace(file: Path, document: Document | None) -> bool:
    """Whether writing there loses something that the user has not seen. Raises if it would lose a log."""
    if not os.path.isfile(file):
        return False
    on_disk = Log(str(file))
    try:
        next(on_disk.read())
    except InputError:
        return True
    if not on_disk.is_authored:
        raise InputError("this is a log, and a log is never overwritten; choose another name", file=str(file))
    if document is None or on_disk.document is None:
        return True
    is_the_open_file = document.path.exists() and file.samefile(document.path)
    return not is_the_open_file or on_disk.document.text != document.text


def save(request: Request, file: Path, document: Document | None) -> Document:
    """Writes the request, and returns the file as it now is.

    `document` is the file that the request came from, if that held it alone.
    """
    would_replace(file, document)
    if document:
        saved = document._replace(path=file, text=text_of(request, document))
    else:
        saved = Document(path=file, text=text_of(standalone(request)), encoding="utf-8")
    write_atomically(file, saved.text.encode(saved.encoding))
    return saved


def file_named(typed: str) -> Path:
    """A path as the user typed it, or as a terminal quotes or escapes a file that is dropped on it."""
    name = typed.strip()
    is_quoted = len(name) > 1 and name[0] == name[-1] and name[0] in "'\""
    name = name[1:-1] if is_quoted else re.sub(r"\\(\W)", r"\1", name)
    if not name or "\0" in name:
        raise InputError("That is not a file name.")
    return Path(os.path.expanduser(name))


# The end of a saved conversation: its last reply, and what waits behind that. The API takes no request that ends so.
# The file therefore holds the request, and the rest is kept in the data directory, under the file's name.


class _KeptEnd(Struct, frozen=True):
    follows: str  # a digest of the messages in the file
    messages: list[str]  # as JSON
    format: int = 1


def _place_for(file: Path) -> Path:
    name = hashlib.sha256(os.fsencode(os.path.realpath(file))).hexdigest()
    return data_path(_KEPT_ENDS) / f"{name}.json"


def _digest(request: Request) -> str:
    """A digest of what the messages say, which a formatter leaves as it is."""
    return hashlib.sha256(repr([message.value for message in request.messages]).encode()).hexdigest()


def keep_end(file: Path, saved: Request, conversation: Request) -> None:
    """Stores the messages that the conversation has beyond those saved in the file. Raises `InputError`."""
    rest = [message.raw.decode() for message in conversation.messages[len(saved.messages) :]]
    place = _place_for(file)
    if rest:
        data_folder(_KEPT_ENDS)
        write_atomically(place, msgspec.json.encode(_KeptEnd(_digest(saved), rest)), PRIVATE)
    elif os.path.exists(place):
        with naming(str(place)):
            place.unlink()


def with_kept_end(file: Path, request: Request) -> Request | None:
    """The conversation that a file was saved from, if it had more, and the file's messages have not changed since."""
    with suppress(OSError, msgspec.DecodeError):
        kept = msgspec.json.decode(_place_for(file).read_bytes(), type=_KeptEnd)
        if kept.follows == _digest(request):
            end = len(request.messages)
            return request.spliced(end, end, *(request.pool.message(text.encode()) for text in kept.messages))
    return None
