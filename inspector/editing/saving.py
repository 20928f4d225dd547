"""A request as a file. What was not edited keeps its bytes, and a failed save leaves the old file whole."""

import os
from pathlib import Path

from msgspec.structs import replace

from inspector.api.errors import InputError
from inspector.api.jsontext import dumps
from inspector.api.request import LISTED, Request
from inspector.api.splice import members, refill
from inspector.editing.storage import write_atomically
from inspector.logs.log import Document, Log


def standalone(request: Request) -> Request:
    """With the betas and the model in the body, where a log had them beside it."""
    if request.envelope.betas:
        request = request.with_betas(())
        request = replace(request, envelope=replace(request.envelope, betas=()))
    if request.envelope.model and "model" not in request.fields and not request.bare:
        request = request.set(("model",), request.envelope.model)
    return request


def _array(request: Request, layout: str, indent: str) -> str:
    texts = [message.raw.decode() for message in request.messages]
    if layout.lstrip().startswith("["):
        return refill(layout, [(None, text) for text in texts])
    return "[" + ",".join(f"\n{indent}  {text}" for text in texts) + (f"\n{indent}" if texts else "") + "]"


def text_of(request: Request, document: Document | None = None) -> str:
    """Laid out like the document that it came from, or else one field and one message a line."""
    layout = document.text if document else ""
    if request.bare and request.fields == {"messages": LISTED}:
        return _array(request, layout, "") + ("\n" if not layout.lstrip().startswith("[") else "")
    keyed = layout.lstrip().startswith("{")
    old = {member.key: member.text for member in members(layout)} if keyed else {}
    fields = [
        (key, _array(request, old.get(key, ""), "  ") if part is LISTED else part.raw.decode())
        for key, part in request.fields.items()
    ]
    if keyed:
        return layout if dict(fields) == old else refill(layout, fields)
    return "{\n" + ",\n".join(f"  {dumps(key)}: {text}" for key, text in fields) + "\n}\n"


def would_replace(file: Path, document: Document | None) -> bool:
    """Whether writing there loses something that the user has not seen. Raises if it would lose a log."""
    if not os.path.isfile(file):
        return False
    log = Log(str(file))
    try:
        next(log.read())
    except InputError:
        return True
    if not log.is_authored:
        raise InputError("this is a log, and a log is never overwritten; choose another name", file=str(file))
    return not (document and log.document and log.document.text == document.text and file.samefile(document.path))


def save(request: Request, file: Path, document: Document | None) -> Document:
    would_replace(file, document)
    saved = Document(
        file,
        text_of(request if document else standalone(request), document),
        document.encoding if document else "utf-8",
    )
    write_atomically(file, saved.text.encode(saved.encoding))
    return saved
