"""Offline token estimates: count traits of the content, then weigh them with `tokens.toml`."""

import string
from collections import defaultdict
from functools import cache, lru_cache
from pathlib import Path
from typing import TypeAlias

from inspector.api.jsontext import dumps
from inspector.api.media import image_tokens, read_image
from inspector.api.message import THINKING, Block, as_blocks
from inspector.api.models import Catalog, read_toml
from inspector.api.request import Request
from inspector.api.values import Json, Object, as_object, as_text, dig, without

Traits: TypeAlias = defaultdict[str, float]

EXACT = "exact"  # tokens that need no fitting
UNKNOWN = "unknown"  # parts whose size the request does not reveal
WEIGHTS_FILE = Path(__file__).with_name("tokens.toml")

_SAMPLE, _SAMPLES = 2_000, 16


def _mask(members: bytes) -> bytes:
    return bytes(ord("1") if byte in members else ord("0") for byte in range(256))


_CLASSES = {
    "letter": _mask(string.ascii_letters.encode()),
    "capital": _mask(string.ascii_uppercase.encode()),
    "digit": _mask(string.digits.encode()),
    "mark": _mask(string.punctuation.encode()),
    "newline": _mask(b"\n"),
    "foreign": _mask(bytes(range(0xC0, 256))),
}
_CASES = bytes.maketrans(string.ascii_letters.encode(), b"a" * 26 + b"A" * 26)


def count_text(traits: Traits, text: str, kind: str = "") -> None:
    for name, count in _traits_of(text, kind).items():
        traits[name] += count


@lru_cache(maxsize=16)  # a block comes twice in a row, with its breakpoint and without
def _traits_of(text: str, kind: str) -> Traits:
    """Counts each class of character and its runs. A long text is sampled."""
    traits: Traits = defaultdict(float)
    scale = 1.0
    if len(text) > _SAMPLE * _SAMPLES:
        stride = len(text) // _SAMPLES
        scale = len(text) / (_SAMPLE * _SAMPLES)
        text = "".join(text[n * stride : n * stride + _SAMPLE] for n in range(_SAMPLES))
    data = b" " + text.encode(errors="replace")
    for name, mask in _CLASSES.items():
        bits = data.translate(mask)
        if found := bits.count(b"1"):
            own = kind + name if name == "mark" else name  # JSON's punctuation merges more than prose's
            traits[own] += scale * found
            traits[own + "_run"] += scale * bits.count(b"01")
            if name == "letter":
                traits["long_word"] += scale * bits.count(b"11111111")
    traits["hump"] += scale * data.translate(_CASES).count(b"aA")  # camelCase, ids and base64 split finely
    traits["indent"] += scale * data.count(b"\n  ")
    return traits


def count_block(traits: Traits, block: Object, tokenizer: str) -> None:
    kind, source = as_text(block.get("type")), as_object(block.get("source"))
    if kind == "text":
        traits["text_block"] += 1
        count_text(traits, as_text(block.get("text")))
    elif kind.endswith("tool_use"):
        traits["call"] += 1
        count_text(traits, as_text(block.get("name")))
        for name, value in as_object(block.get("input")).items():
            traits["parameter"] += 1
            count_text(traits, f"{name} {value if isinstance(value, str) else dumps(value)}")
    elif kind in ("tool_result", "mcp_tool_result", "search_result", "compaction"):
        traits["result"] += 1
        _count_content(traits, block.get("content"), tokenizer)
    elif kind == "image" and (image := read_image(block)):
        traits[EXACT] += image_tokens(image.width, image.height, tokenizer)
    elif kind == "document" and source.get("type") in ("text", "content"):
        _count_content(traits, source.get("data") or source.get("content"), tokenizer)
    elif kind in THINKING or kind in ("image", "document", "web_search_tool_result", "web_fetch_tool_result"):
        traits[UNKNOWN] += 1
    elif kind in ("tool_addition", "tool_removal"):  # the prompt adds the definition that it brings in
        traits["call"] += 1
    elif kind != "fallback":
        count_text(traits, dumps(without(block, "cache_control")), "json_")


def _count_content(traits: Traits, content: Json, tokenizer: str) -> None:
    for block in as_blocks(content):
        count_block(traits, as_object(block), tokenizer)


def count_tool(traits: Traits, tool: Object, tokenizer: str, catalog: Catalog) -> None:
    kind = as_text(tool.get("type"))
    if kind in ("", "custom"):
        traits["tool"] += 1
        count_text(traits, f"{as_text(tool.get('name'))} {as_text(tool.get('description'))}")
        count_text(traits, dumps([tool.get("input_schema"), *filter(None, [tool.get("input_examples")])]), "json_")
    elif sizes := next((sizes for start, sizes in catalog.tool_tokens.items() if kind.startswith(start)), None):
        traits[EXACT] += sizes[tokenizer == "new"]
    else:
        traits[UNKNOWN] += 1


def count_settings(traits: Traits, request: Request, has_tools: bool, cited: bool) -> None:
    """What the API adds to the prompt by itself."""
    traits["request"] += 1
    traits["citations"] += cited
    if has_tools:
        forced = request.get("tool_choice", "type") in ("any", "tool")
        traits[EXACT] += (request.model or request.catalog.default).preamble[forced]
        traits["tools"] += 1
        traits["named_choice"] += request.get("tool_choice", "type") == "tool"
        traits["serial_calls"] += request.get("tool_choice", "disable_parallel_tool_use") is True
    if (mode := request.get("thinking", "type")) in ("enabled", "adaptive"):
        traits[f"thinking_{mode}"] += 1
    if layout := request.get("output_config", "format") or request.get("output_format"):
        traits["format"] += 1
        traits["format_with_tools"] += has_tools
        count_text(traits, dumps(dig(layout, "schema")), "json_")


@cache
def weights(tokenizer: str) -> dict[str, float]:
    return {**read_toml(WEIGHTS_FILE)[tokenizer], EXACT: 1.0}


def weigh(traits: Traits, tokenizer: str) -> tuple[float, int]:
    """Estimated tokens, and the number of parts of unknown size."""
    weight = weights(tokenizer).get
    return sum([count * weight(name, 0.0) for name, count in traits.items()]), int(traits.get(UNKNOWN, 0))


def size_of(block: Block, tokenizer: str) -> tuple[float, int]:
    if tokenizer not in block.sizes:
        traits: Traits = defaultdict(float)
        count_block(traits, block.fields, tokenizer)
        block.sizes[tokenizer] = weigh(traits, tokenizer)
    return block.sizes[tokenizer]


def size_of_tool(tool: Block, tokenizer: str, catalog: Catalog) -> tuple[float, int]:
    if tokenizer not in tool.sizes:
        traits: Traits = defaultdict(float)
        count_tool(traits, tool.fields, tokenizer, catalog)
        tool.sizes[tokenizer] = weigh(traits, tokenizer)
    return tool.sizes[tokenizer]


def tokenizer_of(request: Request) -> str:
    return (request.model or request.catalog.default).tokenizer
