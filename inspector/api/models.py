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

from inspector.base.errors import InputError
from inspector.base.jsontext import decode
from inspector.base.regex import Regex
from inspector.base.values import Object, as_object, without

_BUILT_IN = Path(__file__).with_name("models.toml")
# What platforms and gateways put around a model's id: a path, a routing prefix and a vendor; a version or an option.
_BEFORE_ID = Regex(r"^(?:.*/)?(?:[a-z-]+\.)?(?:anthropic\.)?")
_AFTER_ID = Regex(r"(?:-v\d+(?::\w+)*|@.*|-latest|-fast|\[1m\])+$")
# Gateways also have vendors and options of their own, write a version with a dot, and put it before the family.
_GATEWAY_AFFIX = Regex(r"^(?:(?:anthropic|databricks)-+|ai\.|\w+:)|(?::[a-z]+|-think(?:ing)?|-thought|-1m)+$")
_FAMILY_AND_VERSION = Regex(r"claude-(?:([a-z]+)-(\d\b(?:[-.]\d\b)?)|(\d(?:[-.]\d)?)-([a-z]+))")
_LONGEST_ID = 500  # room for an ARN, and a bound on the work of those patterns
_NOT_INHERITED = (
    "aliases",
    "api_id",
    "ids_on",
    "retired",
    "fast_price",
    "fast_until",
    "long_price",
    "beta_context",
    "missing_on",
    "absent_from",
    "api_messages",
)


class Price(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """US dollars per million tokens."""

    input: float
    write_5m: float
    write_1h: float
    read: float
    output: float


class Feature(Struct, frozen=True, forbid_unknown_fields=True):
    """Something that a request can use, and where it is available. The fields are explained in `models.toml`."""

    title: str
    betas: tuple[str, ...] = ()
    exact_betas: bool = False
    inferred: bool = False
    by_model: bool = False
    missing_on: tuple[str, ...] = ()
    doubtful_on: tuple[str, ...] = ()
    instead: str = ""
    beta_on: dict[str, str] = {}
    without_beta: str | None = None
    without_model: str | None = None

    def betas_on(self, platform: str | None) -> tuple[str, ...]:
        """The betas that enable it on a platform. The first is the one to add."""
        if platform in self.beta_on:
            return (self.beta_on[platform],)
        return self.betas


class Model(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    """One model's limits, features and prices. The fields are explained at the top of `models.toml`."""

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
    batch_output: int = 0
    beta_context: int = 0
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
    unlisted_tools: tuple[str, ...] = ()
    kept_on_bedrock: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()
    advisor_rank: int | None = None
    absent_from: tuple[str, ...] = ()
    ids_on: dict[str, str] = {}
    api_messages: dict[str, str] = {}

    @property
    def needs_old_version_on_bedrock(self) -> bool:
        """Whether Bedrock offers it only under the older API version.

        Bedrock has the newer API version from Claude 4.7 on, which is also where the new tokenizer begins.
        """
        return self.tokenizer == "old"

    def lacks_feature(self, name: str, feature: Feature) -> bool:
        if feature.by_model:
            return name not in self.features
        return name in self.lacks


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
        """The model that an id names, as a platform or a gateway spells it.

        The match is exact, since one id can be the prefix of another.
        """
        return self.platform_model(spelling) or self._gateway_model(spelling)

    def platform_model(self, spelling: str) -> Model | None:
        """The model whose own id is left once a platform's decorations are off."""
        plain = _undecorated(spelling)
        return self._by_name.get(spelling) or self._by_name.get(plain) or self._by_name.get(_undated(plain))

    def _gateway_model(self, spelling: str) -> Model | None:
        parts = _FAMILY_AND_VERSION.fullmatch(bare_model_id(spelling))
        if parts is None:
            return None
        family = parts[1] or parts[4]
        version = (parts[2] or parts[3]).replace(".", "-").removesuffix("-0")
        return self._by_name.get(f"claude-{family}-{version}") or self._by_name.get(f"claude-{version}-{family}")

    @property
    def default(self) -> Model:
        return self.models[self.default_model]


def bare_model_id(spelling: str) -> str:
    """The id without its date, and without what any platform or gateway puts around it."""
    plain = _GATEWAY_AFFIX.sub("", _undecorated(spelling.lower()))
    return _undated(_undecorated(plain))


def _undecorated(spelling: str) -> str:
    return _AFTER_ID.sub("", _BEFORE_ID.sub("", spelling[:_LONGEST_ID]))


def _undated(model_id: str) -> str:
    return re.sub(r"-\d{8}$", "", model_id)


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
    merged = dict(base)
    for key, value in over.items():
        if isinstance(value, dict) and value and as_object(base.get(key)):
            merged[key] = _merged(base[key], value)
        else:
            merged[key] = value
    return merged


def _resolved(name: str, entries: Object, seen: tuple[str, ...] = ()) -> Object:
    """An entry with what it inherits through `like`."""
    if not isinstance(entries.get(name), dict) or name in seen:
        raise msgspec.ValidationError(f"`{name}` is not a model that an entry can be, or be `like`")
    entry = without(entries[name], "like") | {"id": name}
    if "like" not in entries[name]:
        return entry
    parent = _resolved(str(entries[name]["like"]), entries, (*seen, name))
    return without(parent, *_NOT_INHERITED) | entry


def load_catalog() -> Catalog:
    """The table as it is now, with the user's file."""
    if user_table().exists():
        return _converted(_merged(read_toml(_BUILT_IN), read_toml(user_table())))
    return _built_in_catalog()


@cache
def _built_in_catalog() -> Catalog:
    return _converted(read_toml(_BUILT_IN))


def _converted(table: Object) -> Catalog:
    entries = as_object(table["models"])
    models = {name: _converted_model(name, entries) for name in entries}
    try:
        catalog = msgspec.convert(table | {"models": models}, Catalog)
        _resolved(catalog.default_model, entries)
    except msgspec.ValidationError as error:
        raise InputError(str(error), file=str(user_table())) from None
    return catalog


def _converted_model(name: str, entries: Object) -> Model:
    try:
        return msgspec.convert(_resolved(name, entries), Model)
    except msgspec.ValidationError as error:
        raise InputError(f"models.{name}: {error}", file=str(user_table())) from None
