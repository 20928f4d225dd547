"""Kinds of text that agents carry and that are easier to make than to find. Each function writes one line."""

import base64
import json
import string
import uuid
from collections.abc import Callable
from datetime import datetime, timedelta
from random import Random

_NOUNS = ["order", "user", "invoice", "cache", "queue", "worker", "session", "payment", "report", "image", "branch"]
_LOREM = (
    "lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor incididunt ut labore et dolore magna "
    "aliqua enim ad minim veniam quis nostrud exercitation ullamco laboris nisi aliquip ex ea commodo consequat duis "
    "aute irure in reprehenderit voluptate velit esse cillum eu fugiat nulla pariatur excepteur sint occaecat "
    "cupidatat non proident sunt culpa qui officia deserunt mollit anim id est laborum"
)
_SECONDS_A_YEAR = 365 * 24 * 3600
_LONGEST_RUN = 1500


def _moment(random: Random) -> datetime:
    return datetime(2026, 1, 1) + timedelta(seconds=random.randrange(_SECONDS_A_YEAR))


def _route(random: Random) -> str:
    return f"/api/v{random.randint(1, 3)}/{random.choice(_NOUNS)}s/{random.randrange(100_000)}"


def _address(random: Random) -> str:
    return ".".join(str(byte) for byte in random.randbytes(4))


def _record(random: Random) -> dict[str, object]:
    return {
        "id": random.randrange(1_000_000),
        "name": "_".join(random.sample(_NOUNS, 2)),
        "created_at": _moment(random).isoformat() + "Z",
        "amount": round(random.uniform(0, 5000), 2),
        "active": random.choice([True, False, None]),
        "tags": random.sample(_NOUNS, random.randrange(3)),
    }


def _access_log(random: Random) -> str:
    status = random.choice([200, 200, 201, 304, 404, 500])
    request = f'"{random.choice(["GET", "POST"])} {_route(random)} HTTP/1.1"'
    client = f"{_address(random)} - - [{_moment(random):%d/%b/%Y:%H:%M:%S} +0000]"
    return f"{client} {request} {status} {random.randrange(9999)}"


def _service_log(random: Random) -> str:
    level = random.choice(["INFO", "DEBUG", "WARN", "ERROR"])
    details = f"request_id={random.randbytes(6).hex()} duration={random.randrange(900)}ms"
    return f"{_moment(random):%Y-%m-%d %H:%M:%S} {level:<5} [{random.choice(_NOUNS)}] finished {details}"


def _file_listing(random: Random) -> str:
    mode = random.choice(["-rw-r--r--", "drwxr-xr-x", "-rwxr-xr-x"])
    name = "_".join(random.sample(_NOUNS, 2)) + random.choice([".py", ".ts", ".md", ""])
    size = random.randrange(10 ** random.randint(2, 6))
    return f"{mode}  1 app staff {size:>7} {_moment(random):%b %d %H:%M} {name}"


def _markdown_row(random: Random) -> str:
    return "| " + " | ".join(f"{value!s:<12}" for value in _record(random).values()) + " |"


def _boxed_row(random: Random) -> str:
    row = f"│ {random.choice(_NOUNS):<14}│ {random.randrange(99_999):>8,} │ {random.choice('✓✗→•')} │"
    rule = "├" + "─" * 15 + "┼" + "─" * 10 + "┼───┤"
    return random.choice([row, row, rule])


def _numbers(random: Random) -> str:
    decimals = random.randint(0, 8)
    values = [f"{random.gauss(0, 10 ** random.randint(0, 5)):.{decimals}f}" for _ in range(8)]
    return random.choice([", ", " ", "\t", ","]).join(values)


def _api_ids(random: Random) -> str:
    prefix = random.choice(["msg_01", "toolu_01", "req_", "cus_"])
    return prefix + "".join(random.choices(string.ascii_letters + string.digits, k=22))


def _url(random: Random) -> str:
    query = f"page={random.randrange(50)}&sort={random.choice(_NOUNS)}&q={'%20'.join(random.sample(_NOUNS, 2))}"
    return f"https://{random.choice(_NOUNS)}.example.com{_route(random)}?{query}"


def _emoji(random: Random) -> str:
    signs = [chr(random.randrange(0x1F300, 0x1F650)) * random.randint(1, 3) for _ in range(3)]
    words = [*random.sample(_NOUNS, 3), *signs, random.choice(["✅", "❌", "⚠️", "❤️", "✨"])]
    return " ".join(random.sample(words, len(words)))


def _lorem(random: Random) -> str:
    words = _LOREM.split()
    sentences = [" ".join(random.choices(words, k=random.randint(5, 14))).capitalize() + "." for _ in range(4)]
    return " ".join(sentences)


def _made_up_words(random: Random) -> str:
    letters = random.sample(string.ascii_lowercase, 16)
    return " ".join("".join(random.choices(letters, k=random.randint(1, 10))) for _ in range(30))


def _run_of(characters: str) -> Callable[[Random], str]:
    return lambda random: random.choice(characters) * random.randrange(_LONGEST_RUN)


LINE_MAKERS: dict[str, Callable[[Random], str]] = {
    "logs/access": _access_log,
    "logs/service": _service_log,
    "logs/file listing": _file_listing,
    "JSON/records": lambda random: json.dumps(_record(random)),
    "JSON/compact records": lambda random: json.dumps(_record(random), separators=(",", ":")),
    "JSON/indented records": lambda random: json.dumps(_record(random), indent=2),
    "tables/Markdown": _markdown_row,
    "tables/boxed": _boxed_row,
    "tables/numbers": _numbers,
    "ids/UUIDs": lambda random: str(uuid.UUID(bytes=random.randbytes(16), version=4)),
    "ids/hashes": lambda random: random.randbytes(random.choice([20, 32, 200])).hex(),
    "ids/API ids": _api_ids,
    "ids/URLs": _url,
    "ids/base64 of bytes": lambda random: base64.b64encode(random.randbytes(900)).decode(),
    "ids/base64 of text": lambda random: base64.b64encode(_service_log(random).encode()).decode(),
    "ids/DNA": lambda random: "".join(random.choices("ACGT", k=70)),
    "filler/emoji": _emoji,
    "filler/lorem ipsum": _lorem,
    "filler/made-up words": _made_up_words,
    "filler/runs of a letter": _run_of(string.ascii_letters),
    "filler/runs of a sign": _run_of("=-*#._~+/0 \n"),
}
