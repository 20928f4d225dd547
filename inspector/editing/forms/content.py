"""The forms for a user's words, an image and a document."""

import base64
from pathlib import Path

from inspector.api.media import read_image
from inspector.base.errors import InputError, naming
from inspector.base.jsontext import decode
from inspector.base.values import Object
from inspector.editing.forms.form import Answers, FieldKind, Form, FormField
from inspector.editing.saving import file_named

_LARGEST_FILE = 32 * 2**20  # bytes: no request can be larger
_URL_SCHEMES = ("https://", "http://")
_URL_HINT = "A file is copied into the request. A URL is left for the API to fetch."


def message_form(title: str, *, verb: str, about: str = "") -> Form[str]:
    def read(answers: Answers) -> str:
        if not answers["text"].strip():
            raise InputError("The API takes no empty message.")
        return answers["text"]

    field = FormField(name="text", label="", kind=FieldKind.MESSAGE)
    return Form(title=title, fields=[field], read=read, about=about, verb=verb)


def image_form() -> Form[Object]:
    source = FormField(name="source", label="file or URL", example="photo.png", hint=_URL_HINT)
    return Form(title="An image", fields=[source], read=_read_image)


def document_form() -> Form[Object]:
    fields = [
        FormField(name="source", label="file or URL", example="report.pdf, or a text file", hint=_URL_HINT),
        FormField(name="title", label="title", example="optional"),
        FormField(name="citations", label="citations", kind=FieldKind.CHECK, example="the reply may cite it"),
    ]
    return Form(title="A document", fields=fields, read=_read_document)


def _read_image(answers: Answers) -> Object:
    typed = answers["source"].strip()
    if typed.startswith(_URL_SCHEMES):
        return {"type": "image", "source": {"type": "url", "url": typed}}
    file = file_named(typed)
    data = _encoded(_contents(file))
    image = read_image({"source": {"data": data}})
    if image is None:
        raise InputError("not a PNG, JPEG, GIF or WebP image", file=str(file))
    return {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": data}}


def _read_document(answers: Answers) -> Object:
    block: Object = {"type": "document", "source": _document_source(answers["source"].strip())}
    if answers["title"].strip():
        block["title"] = answers["title"].strip()
    if answers["citations"]:
        block["citations"] = {"enabled": True}
    return block


def _document_source(typed: str) -> Object:
    if typed.startswith(_URL_SCHEMES):
        return {"type": "url", "url": typed}
    file = file_named(typed)
    contents = _contents(file)
    if contents.startswith(b"%PDF"):
        return {"type": "base64", "media_type": "application/pdf", "data": _encoded(contents)}
    with naming(str(file)):
        return {"type": "text", "media_type": "text/plain", "data": decode(contents, "utf-8-sig")}


def _contents(file: Path) -> bytes:
    with naming(str(file)):
        size = file.stat().st_size
        if not file.is_file():
            raise InputError("not a file")
        if size == 0:
            raise InputError("the file is empty")
        if size > _LARGEST_FILE:
            raise InputError(f"larger than the {_LARGEST_FILE // 2**20} MB that a request can hold")
        return file.read_bytes()


def _encoded(contents: bytes) -> str:
    return base64.b64encode(contents).decode()
