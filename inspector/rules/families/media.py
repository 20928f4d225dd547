"""Images, documents and their citations."""

from base64 import b64decode
from collections.abc import Iterator

from inspector.api.envelope import CLOUDS, Envelope
from inspector.api.media import Image, fits_unscaled, read_image
from inspector.api.message import nested_blocks
from inspector.api.path import Path, spell
from inspector.api.request import Request
from inspector.api.wording import byte_size
from inspector.base.sharing import to_list
from inspector.base.values import Object, as_object, as_text, dig, without
from inspector.rules.examples import DOCUMENT, IMAGE, case, user
from inspector.rules.fixes.common_fixes import guess, removing, setting_to
from inspector.rules.rule import SIZE, Family, Fix, Problem, Problems, error_if
from inspector.rules.sites import BlockSite, RequestSite, RuleContext

family = Family("Images and documents")

_HOLDERS = ("image", "document", "tool_result")
_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
_PDF = "application/pdf"
_PDF_START = "JVBER"  # `%PDF` in base64
_SMALL_WINDOW = 200_000
_CITABLE = {"document": "documents", "search_result": "search results"}


def _image(**source: str) -> Object:
    return {"type": "image", "source": source}


def _gif(header: str) -> Object:
    return _image(type="base64", media_type="image/gif", data=header)


_DOT = _gif("R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=")  # 1×1
_WIDE = _gif("R0lGODlhKCMBAAAAADs=")  # 9000×1
_CITED = DOCUMENT | {"citations": {"enabled": True}}
_FORMAT = {"format": {"type": "json_schema", "schema": {"type": "string"}}}


def _media(site: BlockSite) -> Iterator[tuple[Path, Object, Object]]:
    """Each image and document in a block, with its source."""
    if site.block.type == "tool_result" and not isinstance(site.block.fields.get("content"), list):
        return
    for path, media in nested_blocks(site.block.fields, site.path):
        if isinstance(media.get("source"), dict):
            yield path, media, media["source"]


@family.block(
    *_HOLDERS,
    failing=case(user(_image(type="url", url="http://maps.example/pass.png"))),
    also_failing=[
        case(user(_image(type="file", file_id="file_1")), max_tokens=..., via=Envelope(counting=True)),
        case(user(IMAGE), via=Envelope(platform="bedrock")),
    ],
    passing=case(user(_image(type="url", url="https://maps.example/pass.png")), via=Envelope(platform="anthropic")),
)
def media_source(site: BlockSite) -> Problems:
    """The URL of an image or a document must be https, and Bedrock and Vertex take only base64. Token counting takes no
    uploaded file."""
    for path, media, source in _media(site):
        if source.get("type") == "file" and site.setting.counting:
            api_message = "File sources are not supported in the token counting endpoint."
            yield Problem(path, "Token counting cannot read uploaded files.", api_message)
        elif source.get("type") == "url":
            yield from _judge_url(path, media, as_text(source.get("url")), site.setting)


def _api_source(image: Path) -> str:
    """An image's source as the API spells it, with the type of each block among the steps."""
    if image[4:5] == ("content",):
        image = (*image[:4], "tool_result", *image[4:])
    return f"{spell(image)}.image.source.base64"


def _judge_url(path: Path, media: Object, url: str, setting: RuleContext) -> Problems:
    header, _, data = url.partition(";base64,")
    if header.startswith("data:") and data:
        source = {"type": "base64", "media_type": header.removeprefix("data:"), "data": data}
        fix = setting_to((*path, "source"), source, "make it a base64 source")
        yield Problem(
            path, "A `data:` URL is not a source that the API takes.", "Only HTTPS URLs are supported.", fix=fix
        )
    elif setting.platform in CLOUDS:
        api_message = f"{_api_source(path)}.data: URL sources are not supported"
        message = "This platform takes no URL sources. Download the file, and send it as base64."
        yield Problem(path, message, api_message if media["type"] == "image" else None)
    elif url and not url.lower().startswith("https://"):
        yield Problem(path, "A source's URL must be https.", "Only HTTPS URLs are supported.")


def _declaring(path: Path, image: Image | None) -> Fix | None:
    if image is None:
        return None
    return setting_to((*path, "source", "media_type"), image.media_type, f"declare it as {image.media_type}")


def _relabelling(path: Path, media: Object, kind: str, media_type: str) -> Fix:
    """A fix for a PDF that was sent as an image, or the reverse. The other kind's own fields go."""

    own = [key for key in media if key not in ("type", "source", "cache_control")]
    relabelled = without(media, *own) | {"type": kind, "source": media["source"] | {"media_type": media_type}}
    label = f"make it a block of the type {kind}"
    if own:
        return guess(setting_to(path, relabelled, f"{label}, without `{'`, `'.join(own)}`"))
    return setting_to(path, relabelled, label)


def _with_prefix(path: Path, data: str) -> Problem:
    _, _, encoded = data.partition(";base64,")
    fix = setting_to((*path, "source", "data"), encoded, "remove the prefix") if encoded else None
    return Problem(path, "The data is plain base64, with no `data:` prefix.", "invalid base64 data", fix=fix)


def _judge_encoding(path: Path, media: Object, image: Image | None, setting: RuleContext) -> Problem | None:
    source = media["source"]
    data = as_text(source.get("data"))
    most = setting.catalog.limits["image_bytes_bedrock" if setting.on_bedrock else "image_bytes"]
    if data.startswith("data:"):
        return _with_prefix(path, data)
    if source.get("media_type") not in _TYPES:
        choices = "'image/jpeg', 'image/png', 'image/gif' or 'image/webp'"
        api_message = f"{_api_source(path)}.media_type: Input should be {choices}"
        message = "An image's `media_type` must be JPEG, PNG, GIF or WebP."
        fix = _declaring(path, image)
        if data.startswith(_PDF_START):
            fix = _relabelling(path, media, "document", _PDF)
        return Problem(path, message, api_message, fix=fix)
    if not data:
        is_empty = not any(without(source, "type", "media_type").values())
        fix = guess(removing(path, "remove the image"), unless=is_empty)
        return Problem(path, "This image has no data.", "image cannot be empty", fix=fix)
    if len(data) > most:
        size = byte_size(len(data))
        return Problem(path, f"This image has {size} of base64, over the limit of {most // 2**20} MB. Scale it down.")
    if image is None:
        return Problem(path, "This data does not start like an image.", "Could not process image", severity="warning")
    return None


def _judge_picture(path: Path, media: Object, image: Image, site: BlockSite) -> Problem | None:
    size = f"{image.width}×{image.height}"
    longest = site.setting.catalog.limits["image_side"]
    if max(image.width, image.height) > longest:
        message = f"This image is {size}, and the limit is {longest:,} a side."
        return Problem(path, message, error_code="image_dimensions_too_large")
    model = site.setting.model
    if model and not fits_unscaled(image.width, image.height, model.tokenizer):
        too_large = f"This image is {size}, more than {model.id} takes without scaling it"
        if dig(media, "transformations", "oversized_image") == "error":
            fix = setting_to((*path, "transformations", "oversized_image"), "downsize", "let the API scale it down")
            return Problem(path, f"{too_large}, and the request asks for an error then.", fix=guess(fix))
        if site.block.text("toolset_name"):
            return Problem(path, f"{too_large}, and a toolset's screenshots are never scaled.")
    declared = media["source"]["media_type"]
    if image.media_type != declared:
        api_message = (
            f"The image was specified using the {declared} media type, "
            f"but the image appears to be a {image.media_type} image"
        )
        message = f"This image is declared as {declared}, but is {image.media_type}."
        return Problem(path, message, api_message, severity="warning", fix=_declaring(path, image))
    return None


@family.block(
    *_HOLDERS,
    failing=case(user(_WIDE)),
    also_failing=[
        case(user(_image(type="base64", media_type="image/bmp", data="Qk0="))),
        case(user(_image(type="base64", media_type="image/png", data=_DOT["source"]["data"]))),
        case(user(_gif("data:image/gif;base64,R0lGODlh"))),
        case(user(_gif(""))),
        case(user(_gif("bm8gcGljdHVyZQ=="))),
    ],
    passing=case(user(_DOT)),
)
def image_data(site: BlockSite) -> Problems:
    """An image is a JPEG, PNG, GIF or WebP within the limits on its size. Those are 8,000 pixels a side and 10 MB of
    base64 (5 MB on Bedrock), which has no `data:` prefix. It must fit the model unscaled if it asks not to be scaled,
    or answers a toolset's call. A declared type that differs from the bytes has been both accepted and rejected."""
    for path, media, source in _media(site):
        if media.get("type") != "image" or source.get("type") != "base64":
            continue
        image = read_image(media)
        problem = _judge_encoding(path, media, image, site.setting)
        if problem is None and image:
            problem = _judge_picture(path, media, image, site)
        if problem:
            yield problem


def _pdf(data: str) -> Object:
    return {"type": "document", "source": {"type": "base64", "media_type": _PDF, "data": data}}


def _sending_as_what_it_is(path: Path, media: Object, data: str) -> Fix | None:
    if data.startswith(_PDF_START):
        return setting_to((*path, "source", "media_type"), _PDF, f"declare it as {_PDF}")
    image = read_image(media)
    if image:
        return _relabelling(path, media, "image", image.media_type)
    if not as_text(media["source"].get("media_type")).startswith("text/"):
        return None
    try:
        words = b64decode(data).decode()
    except ValueError:
        return None
    source = {"type": "text", "media_type": "text/plain", "data": words}
    return setting_to((*path, "source"), source, "send it as plain text")


@family.block(
    "document",
    "tool_result",
    failing=case(user(_pdf("data:application/pdf;base64,JVBERi0xLjQK"))),
    also_failing=[case(user(_pdf("")))],
    passing=case(user(_pdf("JVBERi0xLjQK"))),
)
def document_data(site: BlockSite) -> Problems:
    """A document in base64 is a PDF, with no `data:` prefix. Plain text goes in a source of the type "text"."""
    for path, media, source in _media(site):
        if media.get("type") != "document" or source.get("type") != "base64":
            continue
        data = as_text(source.get("data"))
        if data.startswith("data:"):
            yield _with_prefix(path, data)
        elif source.get("media_type") != _PDF:
            fix = _sending_as_what_it_is(path, media, data)
            yield Problem(path, "A document in base64 must be declared as application/pdf, and be one.", fix=fix)
        elif not data.startswith(_PDF_START):
            api_message = "The PDF specified was not valid."
            yield Problem(path, "This data does not start like a PDF.", api_message, severity=error_if(not data))


@family.request(
    failing=case(user(*[_DOT] * 101), on=lambda model: model.context <= _SMALL_WINDOW),
    passing=case(user(_DOT)),
)
def many_images(site: RequestSite) -> Problems:
    """A request may hold at most 600 images, or 100 on a model with a 200,000-token window. Those in the history and in
    tool results count. With more than 20, no side may pass 3,000 pixels; until October 2026 that was 2,000."""
    limits = site.setting.catalog.limits
    images = to_list(site.prompt.step.images)
    many = limits["many_images"]
    if len(images) <= many:
        return
    model = site.setting.model
    most = limits["images_small_context" if model and model.context <= _SMALL_WINDOW else "images"]
    if len(images) > most:
        first_too_many, _ = images[most]
        yield Problem(first_too_many, f"There are {len(images)} images, and the limit is {most}.", subject=SIZE)
    for path, image in images:
        side = max(image.width, image.height) if image else 0
        passed = [limits[name] for name in ("many_images_side", "many_images_side_before") if side > limits[name]]
        if passed:
            yield Problem(
                path,
                f"With more than {many} images, a side of {side:,} pixels is over {passed[0]:,}.",
                error_code="image_dimensions_too_large",
                severity=error_if(side > limits["many_images_side"]),
                subject=SIZE,
            )


def _with_citations(request: Request, kinds: tuple[str, ...], *, enabled: bool) -> Request:
    for index, message in enumerate(request.messages):
        for n, block in enumerate(message.blocks):
            for path, part in nested_blocks(block.fields, ("messages", index, "content", n)):
                if part.get("type") in kinds and bool(dig(part, "citations", "enabled")) != enabled:
                    request = request.set((*path, "citations"), as_object(part.get("citations")) | {"enabled": enabled})
    return request


def _switching_citations(kinds: tuple[str, ...], label: str, *, enabled: bool) -> Fix:
    return guess(Fix(label, lambda request: _with_citations(request, kinds, enabled=enabled)))


@family.request("citations", failing=case(user(_CITED, DOCUMENT)), passing=case(user(_CITED, _CITED)))
def mixed_citations(site: RequestSite) -> Problems:
    """Citations are on for all the documents of a request or for none. The same goes for its search results."""
    used = site.prompt.features
    for kind, plural_name in _CITABLE.items():
        cited = used.get(f"cited-{kind}")
        uncited = used.get(f"uncited-{kind}")
        if cited and uncited:
            fix = _switching_citations((kind,), f"turn them on for all {plural_name}", enabled=True)
            yield Problem(uncited, f"Citations are off here, but on at {spell(cited)}: they must be alike.", fix=fix)


@family.request("citations", failing=case(user(_CITED), output_config=_FORMAT), passing=case(user(_CITED)))
def citations_with_format(site: RequestSite) -> Problems:
    """Citations cannot be combined with an output format, even those inside a tool result."""
    used = site.prompt.features
    if "output-format" in used:
        fix = _switching_citations(tuple(_CITABLE), "turn the citations off", enabled=False)
        message = f"An output format excludes the citations at {spell(used['citations'])}."
        yield Problem(used["output-format"], message, fix=fix)
