"""The table of models, features and limits: `models.toml`, with the user's own file laid over it."""

import re
import tomllib
from datetime import date
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from platformdirs import user_config_path

from inspector.api.errors import InputError
from inspector.api.jsontext import decode
from inspector.api.values import Object, as_object

_BUILT_IN = Path(__file__).with_name("models.toml")
_DECORATIONS = re.compile(r"^(?:.*/)?(?:[a-z-]+\.)?(?:anthropic\.)?|(?:-v\d+(?::\w+)*|@.*|-latest|-fast|\[1m\])+$")


class Price(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """US dollars per million tokens."""

    input: float
    write_5m: float
    write_1h: float
    read: float
    output: float


class Model(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    """The fields are explained at the top of `models.toml`."""

    id: str
    context: int
    max_output: int
    min_cache: int
    tokenizer: Literal["old", "new"]
    preamble: tuple[int, int]
    efforts: tuple[str, ...]
    default_effort: str
    thinking: tuple[str, ...]
    default_thinking: str
    features: tuple[str, ...]
    sampling: Literal["any", "exclusive", "none"]
    keeps_thinking: bool
    prefix_check: Literal["always", "account", "never"]
    strict_tools: int
    api_id: str = ""
    aliases: tuple[str, ...] = ()
    price: Price | None = None
    fast_price: Price | None = None
    fast_until: date | None = None
    long_price: Price | None = None
    long_prompt: int = 0
    retired: date | None = None
    doubtful: tuple[str, ...] = ()
    missing_on: dict[str, tuple[str, ...]] = {}
    quirks: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    rejected_tools: tuple[str, ...] = ()
    api_messages: dict[str, str] = {}


class Feature(Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    betas: tuple[str, ...] = ()
    inferred: bool = False
    by_model: bool = False
    missing_on: tuple[str, ...] = ()
    beta_on: dict[str, str] = {}
    without_beta: str | None = None
    without_model: str | None = None


class Pricing(Struct, frozen=True, forbid_unknown_fields=True):
    """What changes a model's list price. The fields are explained in `models.toml`."""

    batch: float
    us_only: float
    regional: float
    web_search: float
    billed_refusals: tuple[str, ...]


class Catalog(Struct, frozen=True, eq=False, dict=True, forbid_unknown_fields=True):
    as_of: date
    default_model: str
    limits: dict[str, int]
    body_limits: dict[str, int]
    tool_tokens: dict[str, tuple[int, int]]
    pricing: Pricing
    features: dict[str, Feature]
    models: dict[str, Model]

    @cached_property
    def _by_name(self) -> dict[str, Model]:
        return {name: model for model in self.models.values() for name in (model.id, *model.aliases)}

    def model(self, spelling: str) -> Model | None:
        """Matched exactly once a platform's decorations are off: one id can be the prefix of another."""
        plain = _DECORATIONS.sub("", spelling[:500])
        undated = re.sub(r"-\d{8}$", "", plain)
        return self._by_name.get(spelling) or self._by_name.get(plain) or self._by_name.get(undated)

    @property
    def default(self) -> Model:
        return self.models[self.default_model]


def user_table() -> Path:
    return user_config_path("inspector") / "models.toml"


def read_toml(file: Path) -> Object:
    try:
        return tomllib.loads(decode(file.read_bytes(), "utf-8-sig"))
    except InputError as error:
        raise error.within(str(file)) from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(str(error), file=str(file)) from None
    except OSError as error:
        raise InputError(error.strerror or str(error), file=str(file)) from None


def _merged(base: Object, over: Object) -> Object:
    nested = {key: _merged(base[key], over[key]) for key in over if as_object(base.get(key)) and as_object(over[key])}
    return base | over | nested


def _resolved(name: str, entries: Object, seen: tuple[str, ...] = ()) -> Object:
    """An entry with what it inherits through `like`."""
    if not isinstance(entries.get(name), dict) or name in seen:
        raise msgspec.ValidationError(f"`{name}` is not a model that an entry can be, or be `like`")
    entry = dict(entries[name])
    parent = _resolved(str(entry.pop("like")), entries, (*seen, name)) if "like" in entry else {}
    own = ("aliases", "api_id", "retired", "fast_price", "fast_until", "long_price", "missing_on", "api_messages")
    return {key: value for key, value in parent.items() if key not in own} | entry | {"id": name}


def load_catalog() -> Catalog:
    """The table as it is now, with the user's file."""
    if user_table().exists():
        return _converted(_merged(read_toml(_BUILT_IN), read_toml(user_table())))
    return _built_in_catalog()


@cache
def _built_in_catalog() -> Catalog:
    return _converted(read_toml(_BUILT_IN))


def _converted(table: Object) -> Catalog:
    entries, models, place = as_object(table["models"]), {}, ""
    try:
        for name in entries:
            place = f"models.{name}: "
            models[name] = msgspec.convert(_resolved(name, entries), Model)
        place = ""
        result = msgspec.convert(table | {"models": models}, Catalog)
        _resolved(result.default_model, entries)
    except msgspec.ValidationError as error:
        raise InputError(f"{place}{error}", file=str(user_table())) from None
    return result
