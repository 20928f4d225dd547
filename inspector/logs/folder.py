"""A folder of files, read as one log."""

from collections.abc import Callable, Iterator
from pathlib import Path

from inspector.api.exchange import Exchange
from inspector.base.errors import InputError, naming
from inspector.base.regex import Regex
from inspector.logs.claude_code import transcript
from inspector.logs.foreign import NoRequest
from inspector.logs.format import Format
from inspector.logs.formats import batches
from inspector.logs.reading import Reading

_MIXED = Format()  # each file has a format of its own
_DIGITS = Regex(r"\d+")
_WIDEST_NUMBER = 20  # digits: a time in nanoseconds has 19

ReadFile = Callable[[Path], tuple[Reading, Iterator[Exchange]]]


def read(folder: Path, reading: Reading, read_file: ReadFile) -> Iterator[Exchange]:
    """The exchanges of all its files. A batch's items come last, since any file may hold their results."""
    reading.format = _MIXED
    files = [file for file in folder.iterdir() if file.is_file() and not file.name.startswith(".")]
    files.sort(key=_natural_order)
    batched: list[Exchange] = []
    transcribed: set[str] = set()
    for done, file in enumerate(files):
        reading.progress = done / len(files)
        inner, exchanges = read_file(file)
        for exchange in _noting_problems(exchanges, inner, reading):
            if inner.format is batches.FORMAT:
                batched.append(exchange)
            elif inner.format is not transcript.FORMAT or not exchange.message_id:
                yield exchange
            elif exchange.message_id not in transcribed:  # older versions copy a session to resume it
                transcribed.add(exchange.message_id)
                yield exchange
        reading.batch_results |= inner.batch_results
    yield from batches.with_results(batched, reading)


def _noting_problems(exchanges: Iterator[Exchange], inner: Reading, reading: Reading) -> Iterator[Exchange]:
    """One file's exchanges. What is wrong with it becomes a remark on the folder."""
    try:
        with naming(inner.name):
            yield from exchanges
    except NoRequest:
        reading.notices.append(InputError("passed over: not a request", file=inner.name))
    except InputError as error:
        if not inner.batch_results and not inner.client.copied:  # those rightly hold no request of their own
            reading.problems.append(error)
    else:
        reading.problems += inner.problems
        reading.notices += inner.notices
    reading.skipped += inner.skipped
    reading.other_lines += inner.other_lines


def _natural_order(file: Path) -> str:
    """A key by which `2.json` comes before `10.json`."""
    return _DIGITS.sub(lambda number: number[0].zfill(_WIDEST_NUMBER), file.name)
