"""Images and documents."""

from inspector.api.envelope import Envelope
from inspector.api.media import read_image
from inspector.api.message import Block, nested_blocks
from inspector.api.path import Path, spell
from inspector.api.values import Object, as_object, as_text
from inspector.api.wording import byte_size
from inspector.prompt.linked import to_list
from inspector.rules.context import At, Context
from inspector.rules.examples import case, user
from inspector.rules.rule import Family, Problem, Problems, setting_to

family = Family("Images and documents")

_HOLDERS = ("image", "document", "tool_result")
_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
_SMALL_WINDOW = 200_000


def _image(**source: str) -> Object:
    return {"type": "image", "source": source}


def _gif(header: str) -> Object:
    return _image(type="base64", media_type="image/gif", data=header)


_DOT, _WIDE = "R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=", "R0lGODlhKCMBAAAAADs="  # 1×1 and 9000×1


@family.rule(
    "block",
    *_HOLDERS,
    failing=case(user(_image(type="url", url="http://maps.example/pass.png"))),
    passing=case(user(_image(type="url", url="https://maps.example/pass.png")), via=Envelope(platform="anthropic")),
)
def media_source(at: At, block: Block, path: Path) -> Problems:
    """A URL source must be https. Bedrock and Vertex take only base64, and token counting takes no uploaded file."""
    for place, media in nested_blocks(block.fields, path):
        source = as_object(media.get("source"))
        if source.get("type") == "file" and at.setting.counting:
            api = "File sources are not supported in the token counting endpoint."
            yield Problem(place, "Token counting cannot read uploaded files.", api)
        elif source.get("type") == "url" and at.setting.platform in ("bedrock", "vertex"):
            api = f"{spell(place)}.image.source.base64.data: URL sources are not supported"
            yield Problem(place, "This platform takes no URL sources.", api if media.get("type") == "image" else None)
        elif source.get("type") == "url" and not as_text(source.get("url")).lower().startswith("https://"):
            yield Problem(place, "A source's URL must be https.", "Only HTTPS URLs are supported.")


@family.rule("block", *_HOLDERS, failing=case(user(_gif(_WIDE))), passing=case(user(_gif(_DOT))))
def image_data(at: At, block: Block, holder: Path) -> Problems:
    """An image is JPEG, PNG, GIF or WebP, at most 8,000 pixels a side and 10 MB of base64 (5 MB on Bedrock), with no
    `data:` prefix. A declared type that differs from the bytes has been both accepted and rejected."""
    limits = at.setting.catalog.limits
    most = limits["image_bytes_bedrock" if "bedrock" in (at.setting.platform or "") else "image_bytes"]
    for path, media in nested_blocks(block.fields, holder):
        source, label = as_object(media.get("source")), (*path, "source")
        if media.get("type") != "image" or source.get("type") != "base64":
            continue
        data, declared, image = as_text(source.get("data")), source.get("media_type"), read_image(media)
        retype = image and setting_to((*label, "media_type"), image.media_type, f"declare it as {image.media_type}")
        if declared not in _TYPES:
            api = "Input should be 'image/jpeg', 'image/png', 'image/gif' or 'image/webp'"
            yield Problem(path, "An image's `media_type` must be JPEG, PNG, GIF or WebP.", api, fix=retype)
        elif not data:
            yield Problem(path, "This image has no data.", "image cannot be empty")
        elif data.startswith("data:"):
            fix = setting_to((*label, "data"), data.partition(",")[2], "remove the prefix")
            yield Problem(
                path, "An image's data is plain base64, with no `data:` prefix.", "invalid base64 data", fix=fix
            )
        elif len(data) > most:
            yield Problem(
                path, f"This image has {byte_size(len(data))} of base64, over the limit of {most // 2**20} MB."
            )
        elif image is None:
            yield Problem(
                path, "This data does not start like an image.", "Could not process image", severity="warning"
            )
        elif max(image.width, image.height) > limits["image_side"]:
            message = f"This image is {image.width}×{image.height}, and the limit is {limits['image_side']:,} a side."
            yield Problem(path, message, None, "image_dimensions_too_large")
        elif image.media_type != declared:
            api = (
                f"The image was specified using the {declared} media type, "
                f"but the image appears to be a {image.media_type} image"
            )
            yield Problem(
                path, f"This image is declared as {declared}, but is {image.media_type}.", api, None, "warning", retype
            )


@family.rule(
    "request",
    failing=case(user(*[_gif(_DOT)] * 101), on=lambda model: model.context <= _SMALL_WINDOW),
    passing=case(user(_gif(_DOT))),
)
def many_images(context: Context) -> Problems:
    """A request may hold 600 images, or 100 on a model with a 200,000-token window, counting the history and tool
    results. With more than 20, no side may pass 3,000 pixels; until October 2026 that was 2,000."""
    limits, model = context.request.catalog.limits, context.setting.model
    images = to_list(context.prompt.step.images)
    most = limits["images_small_context" if model and model.context <= _SMALL_WINDOW else "images"]
    if len(images) > most:
        yield Problem(images[most][0], f"There are {len(images)} images, and the limit is {most}.")
    for path, image in images if len(images) > limits["many_images"] else ():
        side = max(image.width, image.height) if image else 0
        if side > limits["many_images_side_before"]:
            over = side > limits["many_images_side"]
            limit = limits["many_images_side" if over else "many_images_side_before"]
            message = f"With more than {limits['many_images']} images, a side of {side:,} pixels is over {limit:,}."
            yield Problem(path, message, None, "image_dimensions_too_large", None if over else "warning")
