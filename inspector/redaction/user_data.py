"""Replaces the JSON that is the user's own: tool inputs, unknown fields, and the schemas that describe inputs."""

from inspector.base.regex import Regex
from inspector.base.values import Json, as_number
from inspector.redaction.free_text import Texts
from inspector.redaction.substitutes import Substitutes
from inspector.rules.families.strict_schemas import UNSUPPORTED_PATTERN

# JSON Schema's keywords, by what they hold.
_SCHEMAS = {"items", "prefixItems", "additionalItems", "contains", "additionalProperties", "propertyNames"}
_SCHEMAS |= {"anyOf", "allOf", "oneOf", "not", "if", "then", "else", "unevaluatedItems", "unevaluatedProperties"}
_NAMED_SCHEMAS = {"properties", "$defs", "definitions", "dependentSchemas", "dependentRequired", "dependencies"}
_LIMITS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"}
_LIMITS |= {"minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains"}
_VALUES = {"enum", "const", "default", "examples", "description", "title", "$comment", "$id", "contentMediaType"}
_VALUES |= {"uniqueItems", "nullable", "deprecated", "readOnly", "writeOnly", "contentEncoding", "discriminator"}
_FIXED_VALUES = {
    "type": Regex("object|array|string|number|integer|boolean|null"),
    "format": Regex("date-time|date|time|duration|email|hostname|uri|uri-reference|ipv4|ipv6|uuid|regex"),
    "$schema": Regex(r"https?://json-schema\.org/(?:draft/20\d\d-\d\d|draft-0\d)/schema#?"),
}
_LOCAL_REFERENCE = "#"
_EXTENSION = "x-"

# In a tool's definition, smaller numbers are kept, so that its examples stay within its limits.
_SMALL_NUMBER = 1_000


class UserData:
    def __init__(self, substitutes: Substitutes, texts: Texts) -> None:
        self._substitutes = substitutes
        self._texts = texts

    def value(self, value: Json, *, in_definition: bool = False) -> Json:
        """A substitute that keeps only the nesting, the kinds of value, and true, false and null."""
        if isinstance(value, dict):
            return {self._substitutes.name(key): self.value(value[key], in_definition=in_definition) for key in value}
        if isinstance(value, list):
            return [self.value(item, in_definition=in_definition) for item in value]
        if isinstance(value, str):
            return self._texts.free(value)
        if as_number(value) is None or (in_definition and -_SMALL_NUMBER < value < _SMALL_NUMBER):
            return value
        return self._substitutes.number(value)

    def schema(self, schema: Json) -> Json:
        """A substitute that keeps the keywords. A property gets the name that it has in the tool's inputs."""
        if isinstance(schema, list):
            return [self.schema(item) for item in schema]
        if isinstance(schema, str):  # the name of a property that another depends on
            return self._substitutes.name(schema)
        if not isinstance(schema, dict):
            return self.value(schema)
        return dict(self._keyword(keyword, value) for keyword, value in schema.items())

    def _keyword(self, keyword: str, value: Json) -> tuple[str, Json]:
        if keyword in _SCHEMAS or keyword == "required":
            return keyword, self.schema(value)
        if keyword in _NAMED_SCHEMAS and isinstance(value, dict):
            return keyword, {self._substitutes.name(name): self.schema(item) for name, item in value.items()}
        if keyword == "patternProperties" and isinstance(value, dict):
            return keyword, {self._pattern(pattern): self.schema(item) for pattern, item in value.items()}
        if keyword in _FIXED_VALUES:
            return keyword, self._fixed(_FIXED_VALUES[keyword], value)
        if keyword in _LIMITS and as_number(value) is not None:
            return keyword, value
        if keyword == "pattern" and isinstance(value, str):
            return keyword, self._pattern(value)
        if keyword == "$ref" and isinstance(value, str):
            return keyword, self._reference(value)
        if keyword in {*_VALUES, *_LIMITS, *_NAMED_SCHEMAS, "patternProperties", "pattern", "$ref"}:
            return keyword, self.value(value, in_definition=True)
        if keyword.startswith(_EXTENSION):
            return _EXTENSION + self._substitutes.name(keyword), self.value(value)
        return self._substitutes.name(keyword), self.value(value)

    def _fixed(self, allowed: Regex[str], value: Json) -> Json:
        if isinstance(value, list):
            return [self._fixed(allowed, item) for item in value]
        if isinstance(value, str):
            return value if allowed.fullmatch(value) else self._texts.choice(value)
        return self.value(value)

    def _pattern(self, pattern: str) -> str:
        """A substitute for a regular expression.

        It matches any text, so that the examples still pass. What strict tools cannot have is still in it.
        """
        optional = f"({self._substitutes.name(pattern)})?"
        if UNSUPPORTED_PATTERN.search(pattern):
            return f"(?=){optional}"
        return optional

    def _reference(self, reference: str) -> str:
        if not reference.startswith(_LOCAL_REFERENCE):
            return self._texts.url(reference)
        steps: list[str] = []
        for step in reference.split("/")[1:]:
            holds_names = steps and steps[-1] in _NAMED_SCHEMAS
            is_structure = not holds_names and (step in _SCHEMAS | _NAMED_SCHEMAS or step.isdecimal())
            if is_structure:
                steps.append(step)
            else:
                steps.append(self._substitutes.name(step))
        return "/".join([_LOCAL_REFERENCE, *steps])
