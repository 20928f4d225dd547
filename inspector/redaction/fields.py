"""Walks the fields of a request or a response, and keeps only what it knows to be structure."""

from inspector.api.models import Catalog
from inspector.api.request import BETA_KEYS
from inspector.base.regex import Regex
from inspector.base.values import Json, Object, as_number, as_text
from inspector.prompt.claude_code import mcp_parts
from inspector.redaction.api_words import PUBLIC_MODEL, api_words
from inspector.redaction.free_text import Texts
from inspector.redaction.substitutes import Substitutes, file_substitute
from inspector.redaction.user_data import UserData

_USER_DATA = ("input", "safeguards")
_SCHEMAS = ("input_schema", "schema")
_TOOL_NAMES = ("tool_name", "toolset_name", "server_name", "mcp_server_name")
_TOOL_NAME_LISTS = ("allowed_tools", "exclude_tools", "clear_tool_inputs")
_NAMED_LIKE_TOOLS = ("tools", "tool", "definition", "tool_choice", "mcp_servers")  # their `name` is a tool's
_OPAQUE = ("signature", "encrypted_content", "encrypted_index", "token", "authorization_token")
_DATE = Regex(r"-[0-9-]{8,10}$")
_EMAIL = Regex(r"[^@\s]+@[^@\s]+\.\w+")


class Fields:
    def __init__(self, substitutes: Substitutes, catalog: Catalog, *, hide_tool_names: bool) -> None:
        self.kept_tool_names: set[str] = set()
        self.unknown_fields: set[str] = set()
        self._substitutes = substitutes
        self._catalog = catalog
        self._hide_tool_names = hide_tool_names
        self._texts = Texts(substitutes)
        self._data = UserData(substitutes, self._texts)
        self._words = api_words()
        betas = self._words.values["betas"].union(*(feature.betas for feature in catalog.features.values()))
        self._betas = set(map(_undated, betas))

    def key(self, key: str) -> str:
        if key in self._words.values:
            return key
        self.unknown_fields.add(key)
        return self._substitutes.name(key)

    def value(self, key: str, value: Json, holder: Object | None = None, place: str = "") -> Json:
        """The value of the field `key`, which belongs to `holder`. That in turn stands under the key `place`."""
        is_own_metadata = place == "metadata" and not (key == "user_id" and isinstance(value, str))
        if key not in self._words.values or key in _USER_DATA or is_own_metadata:
            return self._data.value(value)
        if key in _SCHEMAS:
            return self._data.schema(value)
        if key == "input_examples":
            return self._data.value(value, in_definition=True)
        if isinstance(value, list):
            return [self.value(key, item, holder, place) for item in value]
        if isinstance(value, dict):
            return self._object(key, value)
        if isinstance(value, str):
            return self._string(key, value, holder or {}, place)
        if as_number(value) is not None and f"{place}.{key}" in self._words.numbers:
            return value
        return self._data.value(value)

    def response(self, response: Json) -> Json:
        if isinstance(response, dict):
            return self._object("", response)
        return self.value("content", response)

    def model(self, spelling: str) -> str:
        """A model's name, or a substitute if it is not public.

        A private spelling of a known model still ends in that model's id.
        """
        if PUBLIC_MODEL.fullmatch(spelling):
            return spelling
        substitute = self._substitutes.name(spelling)
        last_part = spelling.rpartition("/")[2]
        if PUBLIC_MODEL.fullmatch(last_part):
            return f"{substitute}/{last_part}"
        model = self._catalog.model(spelling)
        if model and PUBLIC_MODEL.fullmatch(model.id):
            return f"{substitute}/{model.id}"
        return substitute

    def beta(self, name: str) -> str:
        """A beta's name, or a substitute if it is unknown.

        A known one is kept with any date, since a wrong date is a finding.
        """
        if _undated(name) in self._betas:
            return name
        return self._substitutes.name(name)

    def error_message(self, text: str) -> str:
        return self._texts.error_message(text, self.kept_tool_names, self.unknown_fields)

    def _object(self, place: str, holder: Object) -> Object:
        if place == "configs":  # keyed by the names of tools
            return {self._tool_name(name): self.value("default_config", item) for name, item in holder.items()}
        redacted = {self.key(key): self.value(key, item, holder, place) for key, item in holder.items()}
        if holder.get("role") == "system" and "content" in holder:
            redacted["content"] = self._with_cues(holder["content"], redacted["content"])
        return redacted

    def _with_cues(self, original: Json, redacted: Json) -> Json:
        """The content of a system message, whose wording some rules go by."""
        if isinstance(original, str):
            return self._texts.instruction(original)
        if isinstance(original, list):
            return [self._with_cues(*pair) for pair in zip(original, redacted, strict=True)]
        if isinstance(original, dict) and isinstance(original.get("text"), str):
            return redacted | {"text": self._texts.instruction(original["text"])}
        return redacted

    def _string(self, key: str, text: str, holder: Object, place: str) -> str:
        if key == "model":
            return self.model(text)
        if key in BETA_KEYS:
            return ",".join(self.beta(name.strip()) for name in text.split(","))
        if _names_a_tool(key, holder, place):
            return self._tool_name(text)
        if text in self._words.values[key] or (key in _OPAQUE and not text.strip(".")):
            return text
        if key == "user_id" and _EMAIL.fullmatch(text):  # the API rejects one
            return self._substitutes.name(text).removesuffix("~") + "@mail.example"
        if key == "id" or key.endswith("_id") or key in _OPAQUE or key == "container":
            return self._substitutes.name(text)
        if key == "url":
            return self._texts.url(text)
        if key in ("allowed_domains", "blocked_domains"):
            return self._texts.domain(text)
        if key == "description":
            return self._texts.tool_description(as_text(holder.get("name")), text)
        if key == "data" and holder.get("type") == "base64":
            return file_substitute(text, self._substitutes)
        if key == "data" and holder.get("type") == "redacted_thinking":
            return self._substitutes.name(text)
        if key == "message" and place in ("error", ""):
            return self.error_message(text)
        if self._words.values[key] and key != "name":
            return self._texts.choice(text)
        return self._texts.free(text)

    def _tool_name(self, name: str) -> str:
        """A tool's name, or a substitute if names are to be hidden.

        The names of Anthropic's own tools are fixed, and so are structure.
        """
        if name in self._words.values["name"] or name in self._words.toolset_members:
            return name
        if not self._hide_tool_names:
            self.kept_tool_names.add(name)
            return name
        server, tool = mcp_parts(name)
        if server:
            return f"mcp__{self._substitutes.name(server)}__{self._substitutes.name(tool)}"
        return self._substitutes.name(name)


def _undated(beta: str) -> str:
    return _DATE.sub("", beta)


def _names_a_tool(key: str, holder: Object, place: str) -> bool:
    if key == "name":  # in another API's messages it is a person's
        return place in _NAMED_LIKE_TOOLS or as_text(holder.get("type")).endswith(("tool_use", "tool_reference"))
    return key in _TOOL_NAMES or key in _TOOL_NAME_LISTS
