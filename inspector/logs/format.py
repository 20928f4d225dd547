"""What a module must say of its format to be listed in `registry.py`.

A format comes in one or more forms, and fills in only those. Each is a pair of functions: one recognises it by a clue,
and the other reads it. Opening, unpacking, decoding, putting calls in order and merging their repeats are done for it.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Generic, Protocol, TypeVar

from msgspec import Struct

from inspector.api.exchange import Exchange
from inspector.logs.json_record import Record

if TYPE_CHECKING:
    from inspector.logs.reading import Reading

Clue = TypeVar("Clue")
Content = TypeVar("Content")
Result = TypeVar("Result")
T = TypeVar("T")


class Form(Struct, Generic[Clue, Content, Result], frozen=True):
    recognises: Callable[[Clue], bool]
    read: Callable[[Content, "Reading"], Result]


class OpenFile(Struct, frozen=True):
    stream: IO[bytes]  # unpacked, in UTF-8 and at its start
    path: Path | None  # None if it came packed, pasted or through a pipe


class Series(Protocol):
    """JSON records in a row: the lines of a file, the items of an array, or one document."""

    def parse(self, parse: Callable[[bytes], T | None]) -> Iterator[T]:
        """What `parse` makes of each record, one at a time. A record that it refuses is noted as a problem."""


class GrowingReader(Protocol):
    """Reads JSON Lines that are still being written, going on each time from where it stopped."""

    @property
    def is_holding(self) -> bool:
        """A call was left for later, since it seemed to be in flight."""

    @property
    def is_outdated(self) -> bool:
        """More has come of a call that was already handed out."""

    def read(self, stream: IO[bytes], hold: bool) -> Iterator[Exchange]:
        """The calls that are new. With `hold`, not yet those that seem to be in flight."""


class Format(Struct, frozen=True, eq=False, kw_only=True):
    listed_as: str = ""  # in the error that says what the inspector reads; empty if other words there cover it

    # The forms

    # A record that holds one call, on a line or in an array. It reads as None if the call is to another endpoint.
    call: Form[Record, Record, Exchange | None] | None = None
    # Records that hold several calls, or add up to calls only together. Any one of them is the clue.
    series: Form[Record, Series, Iterator[Exchange]] | None = None
    # A JSON object that is the whole file.
    document: Form[Record, Record, Iterator[Exchange]] | None = None
    # A file that is binary, or too large to parse as a whole, told by its first bytes. This form is asked first, and
    # reads as None to leave the file to the others.
    stream: Form[bytes, OpenFile, Iterator[Exchange] | None] | None = None
    # A whole text that is not JSON.
    text: Form[str, str, Iterator[Exchange]] | None = None
    # A folder. A file that is recognised as this format stands for the folder that it is in.
    folder: Form[Path, Path, Iterator[Exchange]] | None = None

    # Following. Without `growing_reader`, a `series` that has grown is read again from its start.

    growing_reader: Callable[["Reading", Path | None], GrowingReader] | None = None
    files_beside: Callable[[Path], list[Path]] | None = None  # others whose changes show in a file's log

    # Traits

    is_authored: bool = False  # a request that someone wrote, not recorded traffic
    is_in_order: bool = False  # its reader gives each call once, in the order of sending
    is_database: bool = False  # it is written anywhere, and not only at its end
    has_other_records: bool = False  # records about other things are no fault
    may_open_like_json: bool = False  # its `text` is tried before the file is taken for broken JSON


UNTOLD = Format()  # of a log of which nothing has been read
