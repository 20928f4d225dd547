"""Puts a mismatch with the SDK's types into words, and finds its fix."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal

from inspector.api.edits import text_block
from inspector.api.path import Path, spell
from inspector.api.wording import excerpt
from inspector.base.jsontext import dumps, loads_or_none
from inspector.base.regex import Regex
from inspector.base.values import Json, as_object, as_text
from inspector.rules.api_types import JsonKind, Mismatch, Mismatches, compare
from inspector.rules.fixes.common_fixes import guess, removing, renaming, setting_to
from inspector.rules.names import meant_field, misspelt, newest_dated, suggesting, surely_means
from inspector.rules.rule import Fix, Problem, Problems

_KIND_NAMES: dict[JsonKind, str] = {
    "string": "a string",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
}
_API_KINDS: dict[tuple[JsonKind, ...], str] = {
    ("integer",): "Input should be a valid integer",
    ("array",): "Input should be a valid array",
}
_LISTED_DOMAIN = Regex(r"""[^,;\s'"\[\]]+""")
_MOST_LISTED = 6  # more choices than this make a sentence that no one reads
_FREE_TEXT = ("content", "text", "id", "tool_use_id", "user_id")  # fields in which JSON means the same as a string
_EMPTY: dict[str, Json] = {"input": {}, "thinking": ""}  # required fields that clients drop when they are empty
# Fields that streams, SDK objects and gateways leave behind. They tell the model nothing, so they can go.
_LEFTOVERS = ("index", "parsed_output", "stream_options")
_IDLE_OPTION = ("tool_choice", "disable_parallel_tool_use")  # unknown only where no tool may be called


def invalid(mismatches: Mismatches) -> Problems:
    """What the types rule out."""
    strangers = defaultdict(list)
    for mismatch in mismatches:
        if mismatch.flaw == "unknown field":
            strangers[mismatch.path[:-1]].append(mismatch)
    for mismatch in mismatches:
        match mismatch.flaw:
            case "missing":
                yield _missing(mismatch, strangers[mismatch.path[:-1]])
            case "null":
                yield _null(mismatch)
            case "wrong kind":
                yield _wrong_kind(mismatch)
            case "wrong word":
                yield _wrong_word(mismatch)
            case "out of range":
                yield _out_of_range(mismatch)
            case "too short" | "too long":
                yield _wrong_length(mismatch)
            case "no type":
                yield _no_type(mismatch)
            case "misplaced type":
                yield Problem(mismatch.path, f"A `{mismatch.value['type']}` block cannot stand here.")


def unknown(mismatches: Mismatches) -> Problems:
    """What the types do not have, but a later version may."""
    missing = {mismatch.path for mismatch in mismatches if mismatch.flaw == "missing"}
    for mismatch in mismatches:
        if mismatch.flaw == "unknown field":
            meant = _meant_field(mismatch)
            if (*mismatch.path[:-1], meant) not in missing:  # else it is reported as the cause of that
                yield _unknown_field(mismatch, meant)
        elif mismatch.flaw == "unknown type":
            yield _unknown_type(mismatch)
        elif mismatch.flaw == "unknown word":
            yield _unknown_word(mismatch)


def _name(mismatch: Mismatch) -> str:
    last = mismatch.path[-1]
    if isinstance(last, str):
        return f"`{last}`"
    return f"Each item of `{mismatch.path[-2]}`"


def _meant_field(mismatch: Mismatch) -> str | None:
    absent = tuple(key for key in mismatch.known if key not in mismatch.value)
    return meant_field(str(mismatch.path[-1]), absent)


def _missing(mismatch: Mismatch, strangers: Mismatches) -> Problem:
    """The problem of a required field that is absent. `strangers` are the unknown fields of the same object."""
    key = str(mismatch.path[-1])
    message = f"`{key}` is required."
    fix = None
    if key in _EMPTY:
        fix = setting_to(mismatch.path, _EMPTY[key], f"add an empty `{key}`")
    elif len(mismatch.expected.words) == 1:
        [word] = mismatch.expected.words
        fix = setting_to(mismatch.path, word, f'set it to "{word}"')
    for stranger in strangers:
        if _meant_field(stranger) == key:
            message = f"`{key}` is required, and `{stranger.path[-1]}` stands in its place."
            fix = renaming(stranger.path, key)
    return Problem(mismatch.path, message, api_message=f"{spell(mismatch.api_path)}: Field required", fix=fix)


def _null(mismatch: Mismatch) -> Problem:
    path = mismatch.path
    if isinstance(path[-1], int):
        return Problem(path, f"{_name(mismatch)} must have a value.", fix=removing(path, "remove the null"))
    if mismatch.expected.required:
        fix = None
        if path[-1] in _EMPTY:
            fix = setting_to(path, _EMPTY[path[-1]], "make it empty")
        return Problem(path, f"{_name(mismatch)} is required.", fix=fix)
    if path in (("system",), ("tools",)):
        api_message = f"{path[0]}: Input should be a valid array"
        return Problem(path, f"{_name(mismatch)} cannot be null.", api_message=api_message, fix=removing(path))
    # Only those two are on record as refused.
    return Problem(path, f"{_name(mismatch)} should be left out, not null.", severity="warning", fix=removing(path))


def _wrong_kind(mismatch: Mismatch) -> Problem:
    kinds = mismatch.expected.kinds
    wanted = " or ".join(_KIND_NAMES[kind] for kind in kinds)
    api_message = None
    if kinds in _API_KINDS:
        api_message = f"{spell(mismatch.api_path)}: {_API_KINDS[kinds]}"
    elif mismatch.api_path[-2:] == ("tool_use", "input"):
        api_message = f"{spell(mismatch.api_path)}: Input should be an object"
    message = f"{_name(mismatch)} must be {wanted}."
    return Problem(mismatch.path, message, api_message=api_message, fix=_converting(mismatch))


def _converting(mismatch: Mismatch) -> Fix | None:
    for candidate in _conversions(mismatch):
        if candidate is not None and not compare(candidate, mismatch.expected):
            fix = setting_to(mismatch.path, candidate, f"write it as {excerpt(dumps(candidate), 40)}")
            return guess(fix, unless=_says_the_same(mismatch, candidate))
    return None


def _says_the_same(mismatch: Mismatch, converted: Json) -> bool:
    value = mismatch.value
    if converted == {"input": value}:  # the name is made up
        return False
    if not isinstance(value, str):
        return True
    if converted == loads_or_none(value):  # among blocks, it may be a text that only looks like one
        return "text" not in mismatch.expected.variants
    if isinstance(converted, dict) and converted.keys() == {"type"}:
        return surely_means(value, converted["type"])
    return True


def _conversions(mismatch: Mismatch) -> Iterator[Json]:
    """The same value in other forms, the likeliest first."""
    value = mismatch.value
    if isinstance(value, str):
        yield loads_or_none(value)
    if isinstance(value, str) and str(mismatch.path[-1]).endswith("_domains"):
        yield _LISTED_DOMAIN.findall(value)  # several in one string would be one that matches nothing
    if isinstance(value, str) and mismatch.expected.variants:
        yield {"type": value}
        yield {"type": meant_field(value, mismatch.expected.variants)}
        yield text_block(value)
    if isinstance(value, float | Decimal) and float(value).is_integer():
        yield int(value)
    if value in ("", []) and not mismatch.expected.variants:
        yield {}
    if mismatch.path[-1] == "input":
        yield {"input": value}
    if isinstance(value, dict) or (isinstance(value, str) and mismatch.expected.items):
        yield [value]
    if mismatch.path[-1] in _FREE_TEXT:
        yield dumps(value)


def _wrong_word(mismatch: Mismatch) -> Problem:
    [word] = mismatch.expected.words
    fix = setting_to(mismatch.path, word, f'make it "{word}"')
    return Problem(mismatch.path, f'{_name(mismatch)} must be "{word}" here.', fix=fix)


def _out_of_range(mismatch: Mismatch) -> Problem:
    minimum = mismatch.expected.minimum
    if minimum is not None and mismatch.value < minimum:
        bound = minimum
        message = f"{_name(mismatch)} must be at least {bound:,}."
    else:
        bound = mismatch.expected.maximum or 0
        message = f"{_name(mismatch)} can be at most {bound:,}."
    fix = setting_to(mismatch.path, bound, f"make it {bound}")
    # Raising a limit allows what it forbade, as with `max_uses: 0`.
    return Problem(mismatch.path, message, fix=guess(fix, unless=bound < mismatch.value))


def _wrong_length(mismatch: Mismatch) -> Problem:
    expected = mismatch.expected
    path = mismatch.path
    if expected.min_length == expected.max_length:
        return Problem(path, f"{_name(mismatch)} must have exactly {expected.min_length} characters.")
    if mismatch.flaw == "too long":
        fix = guess(setting_to(path, mismatch.value[: expected.max_length], "cut it short"))
        return Problem(path, f"{_name(mismatch)} is longer than {expected.max_length:,} characters.", fix=fix)
    nulling = setting_to(path, None, "make it null") if expected.nullable else None
    return Problem(path, f"{_name(mismatch)} cannot be empty.", fix=nulling)


def _no_type(mismatch: Mismatch) -> Problem:
    fields = as_object(mismatch.value)
    fitting = [tag for tag in mismatch.expected.variants if not compare(fields | {"type": tag}, mismatch.expected)]
    fix = None
    if len(fitting) == 1:
        fix = setting_to((*mismatch.path, "type"), fitting[0], f'add `type: "{fitting[0]}"`')
        fix = guess(fix, unless=fitting != ["tool_addition"])
    return Problem(mismatch.path, f"{_name(mismatch)} needs a `type`.", fix=fix)


def _unknown_field(mismatch: Mismatch, meant: str | None) -> Problem:
    message = suggesting(f"`{mismatch.path[-1]}` is not a field that the inspector knows here.", meant)
    api_message = f"{spell(mismatch.api_path)}: Extra inputs are not permitted"
    value = mismatch.value[mismatch.path[-1]]
    fix = renaming(mismatch.path, meant) if meant else removing_leftover(mismatch.path, value)
    return Problem(mismatch.path, message, api_message=api_message, fix=fix)


def removing_leftover(path: Path, value: Json) -> Fix | None:
    """A fix that removes an unknown field, but only where nothing can be lost, since the field may be a new one."""
    if value in (None, "") or path[-1] in _LEFTOVERS or path == _IDLE_OPTION:
        return removing(path)
    return None


def _unknown_type(mismatch: Mismatch) -> Problem:
    tag = as_text(mismatch.value["type"])
    tags = [name for name in mismatch.expected.variants if name]
    if len(tags) <= _MOST_LISTED and isinstance(mismatch.path[-1], str):
        path = (*mismatch.path, "type")
        message = f"`{spell(path[-2:])}` should be one of {', '.join(tags)}."
    else:
        path = mismatch.path
        message = f"`{excerpt(tag)}` is not a type that the inspector knows here."
    meant = newest_dated(tag, tags) or meant_field(tag, tags)
    return Problem(path, suggesting(message, meant), fix=_retyping(mismatch, meant))


def _retyping(mismatch: Mismatch, meant: str | None) -> Fix | None:
    # A near name with another date is as likely to be a newer version as a slip.
    if meant is None or meant[-1].isdigit():
        return None
    if compare(mismatch.value | {"type": meant}, mismatch.expected):
        return None
    fix = setting_to((*mismatch.path, "type"), meant, f'make it "{meant}"')
    return guess(fix, unless=surely_means(as_text(mismatch.value["type"]), meant))


def _unknown_word(mismatch: Mismatch) -> Problem:
    words = mismatch.expected.words
    message = f"{_name(mismatch)} should be one of {', '.join(words)}."
    return Problem(mismatch.path, suggesting(message, misspelt(mismatch.value, words)))
