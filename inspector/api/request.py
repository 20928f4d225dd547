"""An immutable request. Every edit returns a new one that shares all it did not touch."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from itertools import chain
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from inspector.api.envelope import ID_HEADERS, OLD_VERSION, Envelope, beta_list, with_ids
from inspector.api.message import History, Message, Part, as_blocks
from inspector.api.models import Catalog, Model
from inspector.api.path import Path
from inspector.api.pool import MessagePool
from inspector.base.errors import InputError
from inspector.base.jsontext import dumps
from inspector.base.splice import Raw, split_array, split_object
from inspector.base.values import Json, Object, as_list, as_object, as_text, dig, without

# The top-level fields that token counting takes.
COUNTED = (
    "model",
    "messages",
    "system",
    "tools",
    "tool_choice",
    "thinking",
    "output_config",
    "cache_control",
    "context_management",
    "compaction",
    "mcp_servers",
    "resumption",
    "speed",
    "billing_policy",
)
BETA_KEYS = ("betas", "anthropic_beta")
LISTED = Part(b"[]")  # holds the place of `messages` among the fields
_PROMPT_FIELDS = ("messages", "system", "tools")


class Request(Struct, frozen=True, eq=False, dict=True):
    pool: MessagePool
    fields: dict[str, Part]
    messages: History = History()
    envelope: Envelope = Envelope()
    bare: bool = False  # only a `messages` array was given

    @classmethod
    def of(cls, body: Json, envelope: Envelope | None = None, pool: MessagePool | None = None) -> "Request":
        """The request with a parsed body. Without a pool to belong to, it gets one of its own."""
        return cls.parse(pool or MessagePool(), dumps(body).encode(), envelope or Envelope())

    @classmethod
    def parse(cls, pool: MessagePool, raw: Raw, envelope: Envelope) -> "Request":
        """The request in the JSON text of a body or of a bare `messages` array."""
        members = split_object(raw)
        if members is not None:
            return cls.from_members(pool, members, envelope)
        if split_array(raw) is None:
            raise InputError("a request must be a JSON object or an array of messages")
        return replace(cls.from_members(pool, {"messages": raw}, envelope), bare=True)

    @classmethod
    def from_members(cls, pool: MessagePool, members: dict[str, Raw], envelope: Envelope) -> "Request":
        listed = split_array(members["messages"]) if "messages" in members else None
        fields = {}
        for key, raw in members.items():
            is_listed = key == "messages" and listed is not None
            fields[key] = LISTED if is_listed else pool.part(raw)
        messages = History(map(pool.message, listed or ()))
        return cls(pool=pool, fields=fields, messages=messages, envelope=envelope)

    @property
    def catalog(self) -> Catalog:
        return self.pool.catalog

    def get(self, *path: str | int) -> Json:
        part = self.fields.get(str(path[0]))
        if part is None:
            return None
        if part is not LISTED:
            return dig(part.value, *path[1:])
        if len(path) == 1:
            return [message.value for message in self.messages]
        index = path[1]
        if isinstance(index, int) and -len(self.messages) <= index < len(self.messages):
            return dig(self.messages[index].value, *path[2:])
        return None

    @property
    def body(self) -> Object:
        return {key: self.get(key) for key in self.fields}

    @property
    def settings(self) -> Object:
        return {key: part.value for key, part in self.fields.items() if key not in _PROMPT_FIELDS}

    @cached_property
    def settings_key(self) -> Hashable:
        """A memo key for all that follows from the settings, the model and the platform."""
        parts = [(key, part) for key, part in self.fields.items() if key not in _PROMPT_FIELDS]
        return (self.envelope.model, self.envelope.platform, *parts)

    @cached_property
    def model_id(self) -> str:
        return as_text(self.get("model")) or self.envelope.model or ""

    @cached_property
    def model(self) -> Model | None:
        return self.pool.model(self.model_id)

    @property
    def speed(self) -> str:
        """Its `speed`, or else "standard". On Foundry, fast mode is a deployment of its own."""
        if self.model_id.endswith("-fast"):
            return "fast"
        return as_text(self.get("speed")) or "standard"

    @cached_property
    def betas(self) -> tuple[str, ...] | None:
        """The betas of the header and the body together, or None if neither is known."""
        lists = [self.envelope.betas, *(beta_list(self.get(key)) for key in BETA_KEYS)]
        known = [names for names in lists if names is not None]
        if not known:
            return None
        return tuple(dict.fromkeys(chain(*known)))

    @property
    def ids(self) -> dict[str, str]:
        """Its `workspace_id` and `user_profile_id`, from the body or else from the headers."""
        found = {name: as_text(self.get(name)) or getattr(self.envelope, name) for name in ID_HEADERS}
        return {name: value for name, value in found.items() if value}

    @cached_property
    def api_version(self) -> str | None:
        written = as_text(self.get("anthropic_version"))
        if written.startswith(("bedrock-", "vertex-")):
            return OLD_VERSION
        return written or self.envelope.api_version

    @property
    def platform(self) -> str | None:
        if self.envelope.platform or "anthropic_version" not in self.fields:
            return self.envelope.platform or None
        prefix, _, _ = as_text(self.get("anthropic_version")).partition("-")
        if prefix in ("bedrock", "vertex"):
            return prefix
        return None

    @property
    def continues_thread(self) -> bool:
        return "thread" in self.fields and self.get("thread", "type") == "continue"

    @property
    def opening(self) -> Message | None:
        """The first user message."""
        for message in self.messages:
            if message.role == "user":
                return message
        return None

    @property
    def opening_words(self) -> str:
        """The text of the first user message's last block, since harnesses put their own blocks before the user's."""
        opening = self.opening
        if opening and opening.blocks:
            return opening.blocks[-1].text()
        return ""

    def reply_near(self, index: int, direction: int) -> int | None:
        """Where the next assistant turn begins, looking forward or back from `index`."""
        messages = self.messages
        end = len(messages) if direction > 0 else -1
        for at in range(index + direction, end, direction):
            if messages[at].role == "assistant" and (at == 0 or messages[at - 1].role != "assistant"):
                return at
        return None

    def field_bytes(self, key: str) -> bytes:
        part = self.fields[key]
        if part is not LISTED:
            return part.raw
        return b"[%b]" % b",".join(message.raw for message in self.messages)

    def to_bytes(self) -> bytes:
        members = [dumps(key).encode() + b":" + self.field_bytes(key) for key in self.fields]
        return b"{%b}" % b",".join(members)

    def is_same(self, other: "Request") -> bool:
        """Whether the two are equal byte for byte, and have the same betas."""
        if self.betas != other.betas or list(self.fields) != list(other.fields):
            return False
        if len(self.messages) != len(other.messages):
            return False
        fields = zip(self.fields.values(), other.fields.values(), strict=True)
        messages = zip(reversed(self.messages), reversed(other.messages), strict=True)  # edits tend to be near the end
        return all(ours is theirs or ours.raw == theirs.raw for ours, theirs in chain(fields, messages))

    def with_messages(self, messages: Iterable[Message]) -> Self:
        history = messages if isinstance(messages, History) else History(messages)
        return replace(self, fields={**self.fields, "messages": LISTED}, messages=history)

    def spliced(self, start: int, stop: int, *messages: Message) -> Self:
        """A copy with `messages` in place of those from `start` up to `stop`."""
        before = self.messages.prefix(start)
        return self.with_messages(before.extended((*messages, *self.messages[stop:])))

    def moved(self, index: int, before: int) -> Self:
        """A copy with a message moved to stand just before the one that is now at `before`."""
        target = before - 1 if before > index else before
        without_it = self.spliced(index, index + 1)
        return without_it.spliced(target, target, self.messages[index])

    def updated(self, path: Path, change: Callable[[Json], Json]) -> Self:
        """A copy with `change` applied to the value at `path`. Missing objects on the way are made."""
        key = str(path[0])
        if key == "messages" and len(path) > 1:
            index = int(path[1])
            message = self.messages[index]
            edited = message.holding(changed_at(message.value, path[2:], change))
            return self.spliced(index, index + 1, edited)
        value = changed_at(self.get(key), path[1:], change)
        if key == "messages" and isinstance(value, list):
            return self.with_messages(map(Message.of, value))
        part = self.fields[key].holding(value) if key in self.fields else Part.of(value)
        return self._with_fields(self.fields | {key: part})

    def _with_fields(self, fields: dict[str, Part]) -> Self:
        has_messages = fields.get("messages") is LISTED
        return replace(self, fields=fields, messages=self.messages if has_messages else History())

    def set(self, path: Path, value: Json) -> Self:
        return self.updated(path, lambda _: value)

    def drop(self, *keys: str) -> Self:
        return self._with_fields(without(self.fields, *keys))

    def delete(self, path: Path) -> Self:
        parent = path[:-1]
        last = path[-1]
        if not parent:
            return self.drop(str(last))
        if isinstance(last, str):
            return self.updated(parent, lambda holder: without(as_object(holder), last))
        if parent == ("messages",):
            return self.spliced(last, last + 1)
        return self.updated(parent, lambda items: _without_item(as_blocks(items), last))

    def with_betas(self, names: Iterable[str]) -> Self:
        """A copy with more betas. The whole list goes into the body, so that saving it loses none."""
        key = "anthropic_beta" if "anthropic_beta" in self.fields else "betas"
        listed = list(dict.fromkeys((*(self.betas or ()), *names)))
        return replace(self.set((key,), listed), envelope=replace(self.envelope, betas=None))


def changed_at(value: Json, path: Path, change: Callable[[Json], Json]) -> Json:
    """A copy of `value` with `change` applied at `path`."""
    if not path:
        return change(value)
    step = path[0]
    if isinstance(step, str):
        return as_object(value) | {step: changed_at(dig(value, step), path[1:], change)}
    items = list(as_blocks(value))
    items[step] = changed_at(items[step], path[1:], change)
    return items


def _without_item(items: list[Json], index: int) -> list[Json]:
    return [item for at, item in enumerate(items) if at != index]


def edits_of(request: Request) -> list[Object]:
    """The request's context-editing strategies."""
    return [as_object(edit) for edit in as_list(request.get("context_management", "edits"))]


# The keyword arguments of an SDK call, as the request that they would send.

_NOT_IN_THE_BODY = ("extra_body", "extra_headers", "extra_query", "timeout", *ID_HEADERS)
HEADERS_KEPT = ("anthropic-beta", "anthropic-version", *ID_HEADERS.values())
# Of the SDKs' tool runners and threads, in Python and in TypeScript.
_HELPER_OPTIONS = (
    *("max_iterations", "run_tools_eagerly", "compaction_control", "unsupported_request_behavior"),
    *("runToolsEagerly", "compactionControl"),
)


def without_helper_options(arguments: Object) -> Object:
    """The arguments of one of the SDK's helpers, without those that never reach the API."""
    switches = ["thread"] if isinstance(arguments.get("thread"), bool) else []
    return without(arguments, *_HELPER_OPTIONS, *switches)


def request_from_arguments(arguments: Object, *, counting: bool = False, pool: MessagePool | None = None) -> Request:
    headers = {header: arguments.get(name) for name, header in ID_HEADERS.items()}
    headers |= {name.lower(): value for name, value in as_object(arguments.get("extra_headers")).items()}
    body = without(arguments, *_NOT_IN_THE_BODY) | as_object(arguments.get("extra_body"))
    betas = beta_list(headers.get("anthropic-beta"))
    if betas is not None:  # the header replaces the argument
        body = without(body, "betas")
    envelope = Envelope(
        betas=betas,
        api_version=as_text(headers.get("anthropic-version")) or None,
        counting=counting,
        left_out=(*without(headers, *HEADERS_KEPT), *as_object(arguments.get("extra_query"))),
    )
    return Request.of(body, with_ids(envelope, {name: as_text(value) for name, value in headers.items()}), pool)
