"""The words that are known to be structure. All else in a log is taken to be private."""

import json
from functools import cache
from pathlib import Path

from msgspec import Struct

from inspector.api.envelope import NEW_VERSION, OLD_VERSION
from inspector.base.regex import Regex

WORDS_FILE = Path(__file__).with_name("api_words.json")  # written by scripts/api_words.py

# Real traffic has these, and the SDK's types do not.
_MORE_VALUES = {
    "anthropic_version": (OLD_VERSION, NEW_VERSION, "bedrock-2023-05-31", "vertex-2023-10-16"),
    "anthropic_beta": (),
    "betas": ("claude-code-20250219", "oauth-2025-04-20", "fine-grained-tool-streaming-2025-05-14"),
    "output_format": (),
    "safeguards": (),
    "scope": ("global",),
    "details": (),
    "error_code": ("tool_reference_unresolved", "tool_name_conflict", "available_tools_limit_exceeded"),
    "role": ("system", "tool", "developer"),
    "type": ("image_url", "function"),
    "temperature": (),
    "top_p": (),
    "top_k": (),
    "tool_calls": (),
    "tool_call_id": (),
    "function": (),
    "image_url": (),
}
_MORE_NUMBERS = (".temperature", ".top_p", ".top_k")

# A public id, with what a platform adds around it. An ARN or a gateway's prefix can name an account.
PUBLIC_MODEL = Regex(
    r"(?:(?:us|us-gov|eu|apac|jp|au|global)\.)?(?:anthropic\.)?"
    r"claude(?:-(?:opus|sonnet|haiku|fable|mythos|preview|latest|fast|v?\d{1,8}))+(?::\d|@\d{8})?(?:\[1m\])?"
)

# The API's error messages are made of these, of the names of fields, and of what they quote from the request.
_ERROR_PROSE = """
2020-12 a accepted accepts add additionalproperties address after all allof allowed already also ambiguous an and any
anyof appears are arn array arrays as assistant at available back balance be because been before behavior being below
beta between block blocks body both bound budgets build but by cache call calls can cannot causes change circular code
come compilation configurable conflict contain contains control conversation corresponding cost could counting created
credit declared defaults deferred defined defines definition definitions demand deprecated detected different differs
directive directly documentation does domain domains draft duplicate each earlier effect either email empty enable
enabled end ending endpoint entry enum equal error exceed exceeded exceeds execution expected explicitly exponential
extended extra false field final first follow followed following for forces form format found from functions grammar
greater has hash have header https id ids if immediately in include inefficient inference initial inline input inputs
instead integer internal invalid invocation is isn’t it item items its json key keys last late latest least length less
level levels limit list long low make many marked match matching max maximum may mcp media message messages mid minimum
missing mixed model modified more most multiple must mutually names needs next no non not note null nullable number
object of off on one oneof only optional or order original other our output overloaded parameter parameters pattern per
permitted place please position precede prefill previous prior process processed profile prompt properties property
provide provided providing range rate reduce reducing reference referenced references referencing remain remove request
require required requires responding response result retry roles same schema schemas scoped send server set shape short
should single size sources specified start starts strategy string such support supported supports tag tags target task
than that the these they think this throughput timeout to token tokens too tool top trailing true try ttls turn turns
typed types unexpected union unions unique unknown unsupported urls use used user using uuid valid value was were when
which while whitespace window with within without would writes you your
"""
# What they have besides words.
ERROR_SIGNS = (
    "'^[a-zA-Z0-9_-]+$'",
    "'^srvtoolu_[a-zA-Z0-9_]+$'",
    "'^[a-zA-Z0-9_.-]{1,64}$'",
    "'tool_addition'/'tool_removal'",
    "value(s)",
    "range: 0..1",
    "length: 0..2,500",
    "set to 1 when thinking",
    "/v1/messages response (starts with `msg_`)",
)


class ApiWords(Struct, frozen=True):
    values: dict[str, frozenset[str]]  # each field of a request or a response, with its fixed values
    numbers: frozenset[str]  # the fields that hold a number, each after the one that it stands in: `trigger.value`
    toolset_members: frozenset[str]  # such as `screenshot`
    error_words: frozenset[str]  # in lower case


@cache
def api_words() -> ApiWords:
    stored = json.loads(WORDS_FILE.read_bytes())
    values = {field: frozenset(fixed) for field, fixed in stored["values"].items()}
    for field, more in _MORE_VALUES.items():
        values[field] = values.get(field, frozenset()).union(more)
    error_words = set(_ERROR_PROSE.split())
    for field, fixed in values.items():
        error_words.add(field)
        error_words.update(fixed)
    return ApiWords(
        values=values,
        numbers=frozenset([*stored["numbers"], *_MORE_NUMBERS]),
        toolset_members=frozenset(stored["toolset_members"]),
        error_words=frozenset(word.lower() for word in error_words),
    )
