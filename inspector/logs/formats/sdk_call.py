"""Python or TypeScript that calls the SDK, or that states a request or a part of one. It is read and never run."""

import re
from collections.abc import Iterator

from inspector.api.envelope import ID_HEADERS
from inspector.api.exchange import Exchange
from inspector.api.placeholders import SPREAD, is_placeholder, placeholder_for, placeholders_within
from inspector.api.request import HEADERS_KEPT, request_from_arguments, without_helper_options
from inspector.base.errors import InputError
from inspector.base.jsontext import dumps
from inspector.base.regex import Regex
from inspector.base.values import Json, Object, as_list, as_object, without
from inspector.logs import documents, foreign
from inspector.logs.code import python_syntax
from inspector.logs.code.evaluation import BATCH, METHODS, Outcome, SdkCall, evaluate
from inspector.logs.code.typescript_syntax import parse_typescript
from inspector.logs.format import Form, Format
from inspector.logs.reading import Reading

_NOT_CODE = Regex(
    r"""(?P<comment>(?:\#|//)[^\n]*|/\*.*?(?:\*/|\Z))
      | \"\"\".*?(?:\"\"\"|\Z) | '''.*?(?:'''|\Z) | `(?:[^`\\]++|\\.)*+`?
      | "(?:[^"\\\n]++|\\.)*+"? | (?P<single>'(?:[^'\\\n]++|\\.)*+'?)""",
    re.VERBOSE | re.DOTALL,
)
_CALL = Regex(rf"messages\s*\.\s*(?:{'|'.join(METHODS)}|{BATCH})\s*\(")
_SIGNS_OF_TYPESCRIPT = (
    Regex(rf"{_CALL.pattern}\s*\{{"),
    Regex(r"^[ \t]*(?:export )?(?:const|let|var) +(?:[\w$]+ *[:=]|[{\[])", re.MULTILINE),
    Regex(r"\A[\s\[(]*\{\s*(?:[a-z_]+\s*:|\.\.\.\w)"),
    Regex(r"\w\.push\(\s*\{|[\]}] as const\b"),
)
_SIGNS_OF_PYTHON = (
    _CALL,
    Regex(r"^[ \t]*(?:>>> )?\w+(?::[\w.\[\], ]{1,80})? *+\+?=\s*(?:[\[{]|dict\()", re.MULTILINE),
    Regex(r"\A[\s\[]*(?:\{\s*'|dict\()"),
    Regex(r'""\s*:\s*(?:True|False|None|\'|f")'),
    Regex(r'"": *(?!true|false|null|NaN|Infinity)[A-Za-z_][\w.]* *[,}(\[\n]'),
    Regex(r"\w\.(?:append|extend)\(\s*[\[{]"),
)


def _bare(text: str) -> str:
    """The text without comments and with empty strings, since a prompt may quote code of any language."""
    return _NOT_CODE.sub(_emptied, text)


def _emptied(match: re.Match[str]) -> str:
    if match["comment"]:
        return ""
    return "''" if match["single"] else '""'


def _recognises(text: str) -> bool:
    code = _bare(text)
    return any(sign.search(code) for sign in (*_SIGNS_OF_TYPESCRIPT, *_SIGNS_OF_PYTHON))


def has_call(text: str) -> bool:
    return bool(_CALL.search(_bare(text)))


def _outcome_of(text: str) -> Outcome:
    text = text.replace("\r\n", "\n")
    code = _bare(text)
    is_typescript = any(sign.search(code) for sign in _SIGNS_OF_TYPESCRIPT)
    if is_typescript:
        tree, source_of = parse_typescript(text)
        return evaluate(tree, text, source_of)
    return evaluate(python_syntax.parse_fragment(text), text, python_syntax.source_of)


def stated_value(text: str) -> Json:
    """The list or object that the text states, if it is valid code that makes no call."""
    if not _recognises(text) or has_call(text):
        return None
    try:
        return _likeliest(_outcome_of(text).values or [None])
    except InputError:
        return None


def _read(text: str, reading: Reading) -> Iterator[Exchange]:
    outcome = _outcome_of(text)
    for call in outcome.calls:
        yield from _read_call(call, reading)
    if outcome.calls:
        return
    if not outcome.values:
        raise foreign.NoRequest("this code holds no `messages.create(...)` call, object or list")
    value = _likeliest(outcome.values)
    if not any(placeholders_within(value)) or not _likeness(value):
        yield from documents.read_value(dumps(value).encode(), reading)
    elif "messages" in as_object(value):
        yield from _read_call(SdkCall("create", value), reading)
    else:
        yield from documents.read_messages(dumps(value).encode(), reading)


def _likeliest(values: list[Json]) -> Json:
    """The last request among the values, or else the last messages, or else the last of all."""
    return max(reversed(values), key=_likeness)


def _likeness(value: Json) -> int:
    if "messages" in as_object(value):
        return 3
    if any("role" in as_object(item) for item in as_list(value)):
        return 2
    return int("role" in as_object(value))


def _read_call(call: SdkCall, reading: Reading) -> Iterator[Exchange]:
    if call.method == BATCH:
        if not any("params" in as_object(item) for item in as_list(call.arguments.get("requests"))):
            raise foreign.NoRequest("the requests of this batch cannot be known without running the code")
        yield from documents.read_value(dumps(call.arguments).encode(), reading)
        return
    arguments = _with_placeholders_in_body(call.arguments)
    if call.method.startswith("tool"):
        arguments = without_helper_options(arguments)
    yield Exchange(request_from_arguments(arguments, counting=call.method.startswith("count"), pool=reading.pool))


def _with_placeholders_in_body(arguments: Object) -> Object:
    """The arguments, such that no placeholder is dropped or hidden on the way into a header."""
    arguments = dict(arguments)
    headers = arguments.get("extra_headers")
    if isinstance(headers, dict):
        sent = {name: value for name, value in headers.items() if name.lower() in HEADERS_KEPT or SPREAD in name}
        if unknown := {str(found.path[0]): found.code for found in placeholders_within(sent)}:
            arguments["extra_headers"] = without(headers, *unknown)
            arguments[f"{SPREAD}extra_headers"] = placeholder_for(", ".join(unknown.values()))
    for name in ("extra_headers", "extra_body", *ID_HEADERS):
        if isinstance(arguments.get(name), str) and any(placeholders_within(arguments[name])):
            arguments[f"{SPREAD}{name}"] = arguments.pop(name)
    if is_placeholder(arguments.get("messages")):  # so that messages can be added beside it
        arguments["messages"] = [arguments["messages"]]
    return arguments


FORMAT = Format(text=Form(_recognises, _read), is_authored=True, may_open_like_json=True)
