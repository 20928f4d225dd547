"""Opens a file, a folder, a pipe or a paste, whatever its format, and reads on as it grows."""

import io
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

from msgspec.structs import asdict, replace

from inspector.api.envelope import Envelope
from inspector.api.exchange import Exchange
from inspector.api.pool import MessagePool
from inspector.api.request import Request
from inspector.api.secrets import hide_tokens, mcp_secrets, without_echoes
from inspector.api.wording import plural
from inspector.base.errors import InputError, naming
from inspector.base.jsontext import decode, dumps, loads
from inspector.logs import documents, folder, foreign, registry, streams
from inspector.logs.call_records import CallLines
from inspector.logs.claude_code import locations, transcript
from inspector.logs.format import Format, GrowingReader, OpenFile
from inspector.logs.formats import batches
from inspector.logs.ordering import Disorder, Timeline
from inspector.logs.reading import Reading
from inspector.logs.series import LineSeries
from inspector.logs.watch import LogChange, Watch

# Seconds without a write, after which a call that seems to be in flight is shown as it stands. Few replies take longer.
_LONGEST_SILENCE = 120
_LULL = 3  # seconds without a write, after which calls that overlapped are put in order
_GATHERED_AT_ONCE = 2**20  # bytes, which are read before anyone could notice the wait
_OWN_LOG_START = b'{"format": '


class Document(NamedTuple):
    """A file that holds one request as plain JSON, and so may be saved in place."""

    path: Path
    text: str
    encoding: str


class Log(Reading):
    def __init__(
        self,
        name: str,
        defaults: Envelope | None = None,
        pasted: str | None = None,
        *,
        followed: bool = False,
        pool: MessagePool | None = None,
    ) -> None:
        """`defaults` supply what the file does not say. If `followed`, a call in flight waits for a later read.

        A followed log that is large is also handed on as it is read, so see whether it `needs_arranging` afterwards.
        """
        super().__init__(name, pool)
        self.defaults = defaults or Envelope()
        self.document: Document | None = None
        self.unread_text = ""  # all of it, if it is one text that could not be read
        self._followed = followed
        self._copy: IO[bytes] | None = None
        if pasted is not None:
            self._copy = io.BytesIO(pasted.encode(errors="replace"))
        self._has_defaults = self.defaults != Envelope()
        self._watch: Watch | None = None
        self._growing: GrowingReader | None = None  # if the format allows going on from where a `read` ended
        self._folder: Path | None = None
        self._timeline = Timeline()
        self._may_stream = followed
        self._handed_on: float | None = None  # the share of the calls, if they are gathered first
        self._count = 0

    @property
    def is_authored(self) -> bool:
        """Whether it is a request that someone wrote, and not recorded traffic."""
        return self.format.is_authored

    @property
    def is_transcript(self) -> bool:
        return self.format is transcript.FORMAT

    @property
    def path(self) -> Path | None:
        if self._copy is not None or self.name == "-":
            return None
        return Path(self.name)

    @property
    def done(self) -> float:
        """The progress, from 0 to 1, of the reading and of what its caller does with each exchange."""
        if self._handed_on is None:
            return self.progress
        return (self.progress + self._handed_on) / 2

    @property
    def remarks(self) -> list[str]:
        remarks = [str(problem) for problem in (*self.problems, *self.notices)]
        if self.skipped:
            remarks.append(f"{self.name}: skipped {plural(self.skipped, 'call')} to other endpoints")
        if self.other_lines:
            remarks.append(f"{self.name}: skipped {plural(self.other_lines, 'record')} without a request")
        if repeats := self._timeline.repeats:
            remarks.append(f"{self.name}: merged {plural(repeats, 'record')} with another of the same call")
        if self.client.copied:
            copied = plural(len(self.client.copied), "call")
            remarks.append(f"{self.name}: left out {copied} copied from the session that this one was forked from")
        return remarks

    # Following

    def change(self) -> LogChange:
        """What has become of the files since the last `read` began."""
        if self._watch is None:
            return LogChange.NONE
        change = self._watch.change(self._files())
        if change is not LogChange.NONE and (self._folder or self.format.is_database):
            return LogChange.REVISED
        if change not in (LogChange.NONE, LogChange.GROWN):
            return change
        if self._growing and self._growing.is_outdated:
            return LogChange.REVISED
        if self._growing and self._growing.is_holding and self._is_silent:
            return LogChange.GROWN
        if change is LogChange.GROWN and self._count and not self._growing:
            return LogChange.REVISED
        return change

    @property
    def needs_arranging(self) -> bool:
        """Whether what was handed on as it came was out of order, or held a call twice. `reopened` mends that."""
        if self._timeline.disorder is Disorder.OVERLAP:  # a busy log would be read again after every call
            return self._watch is not None and self._watch.seconds_since_written > _LULL
        return self._timeline.disorder is Disorder.GRAVE

    def reopened(self) -> "Log":
        """The same file, to be read from its start."""
        log = Log(self.name, self.defaults, followed=True)
        log._may_stream = self._may_stream and not self._timeline.disorder
        return log

    def _files(self) -> list[Path]:
        """The files whose changes show in this log. A folder's own time tells of new files."""
        if self.path is None:
            return []
        if self._folder:
            return [self._folder, *self._folder.glob("*.jsonl")]
        return [self.path, *registry.files_beside(self.path)]

    @property
    def _is_silent(self) -> bool:
        return self._watch is None or self._watch.seconds_since_written > _LONGEST_SILENCE

    # Reading

    def read(self) -> Iterator[Exchange]:
        """Each call once, in the order in which they were sent.

        Of JSON Lines or a transcript, a second reading yields only what is new, and nothing unless `GROWN`.
        """
        is_first_reading = not self._count
        records = self._records()
        records = chain(list(islice(records, 1)), records)  # the first tells the format
        if self.is_authored or self.format.is_in_order:
            yield from records
        elif is_first_reading and not (self._may_stream and self._size() > _GATHERED_AT_ONCE):
            yield from self._gathered(records)
        else:
            yield from filter(self._timeline.admit, records)

    def _size(self) -> int:
        """The bytes in its files. What cannot be opened again, such as a pipe, counts for nothing."""
        files = self._folder.iterdir() if self._folder else self._files()
        return sum(file.stat().st_size for file in files if file.is_file())

    def _gathered(self, records: Iterator[Exchange]) -> Iterator[Exchange]:
        """The calls in order, once all are read. Those before an unreadable part are still worth having."""
        self._handed_on = 0
        gathered: list[Exchange] = []
        try:
            gathered.extend(records)
        except InputError:
            yield from self._timeline.arranged(gathered)
            raise
        calls = self._timeline.arranged(gathered)
        for number, call in enumerate(calls, 1):
            self._handed_on = number / len(calls)
            yield call

    def _records(self) -> Iterator[Exchange]:
        """The exchanges in the order in which they are written."""
        with naming(self.name):
            if not self._begin_reading():
                return
            yield from self._counted(self._read_folder(self._folder) if self._folder else self._read_file())

    def _counted(self, exchanges: Iterator[Exchange]) -> Iterator[Exchange]:
        """The exchanges, each completed. Raises `InputError` at the end if the log has had none."""
        for exchange in exchanges:
            self._count += 1
            yield self._completed(exchange)
        self.progress = 1
        if not self._count:
            raise self._why_empty()

    def _begin_reading(self) -> bool:
        """Notes how the files are now. Returns False if there is nothing to read on from."""
        if self.path and self.path.is_dir():
            self._folder = self.path
        elif self._copy is None and (self.path is None or self.path.is_fifo() or self.path.is_char_device()):
            self._copy = streams.copy_of_pipe(self.name)
        watch = Watch(self._files())  # noted before the check, so that no change can fall between the two
        if self._growing and self.change() is not LogChange.GROWN:
            return False
        self._followed |= self._watch is not None
        self._watch = watch
        self.problems = [problem for problem in self.problems if problem not in self.unfinished]
        self.unfinished = []
        return True

    def _why_empty(self) -> InputError:
        if self.problems:
            return self.problems[0]
        if self.batch_results:
            return InputError(batches.RESULTS_ALONE)
        if self.client.copied:
            return InputError("holds only what it copied from the session that it was forked from; open that one")
        cause = "holds no Messages API request"
        if self._folder and any(entry.is_dir() for entry in self._folder.iterdir()):
            return InputError(
                f"{cause} outside its subfolders. Open one of those, or list all with `inspector sessions`"
            )
        if self.skipped:
            cause += f", only {plural(self.skipped, 'call')} to other endpoints"
        return InputError(f"{cause}. {foreign.HOW_TO_RECORD}")

    def _completed(self, exchange: Exchange) -> Exchange:
        """The exchange with what the options and its metadata add, and without the tokens of recorded traffic."""
        request = exchange.request
        if not self.is_authored:
            exchange = _without_echoed_tokens(exchange)
            request = hide_tokens(request)
        if self._has_defaults:
            known = {key: value for key, value in asdict(request.envelope).items() if value is not None}
            request = replace(request, envelope=replace(self.defaults, **known))
            self._note_outranked_defaults(request)
        session_id = exchange.session_id or locations.session_id_in(request)
        return replace(exchange, request=request, session_id=session_id)

    def _note_outranked_defaults(self, request: Request) -> None:
        given = self.defaults
        for what, ours, its_own in (
            ("model", given.model, request.model_id),
            ("API version", given.api_version, request.api_version),
            ("betas", ", ".join(given.betas or ()), ", ".join(request.envelope.betas or ()) or "none"),
        ):
            if ours and ours != its_own:
                self.notice(f"the file gives its own {what} ({its_own}), so {ours} is not used")

    def _read_folder(self, path: Path) -> Iterator[Exchange]:
        format = registry.of_folder(path)
        if format and format.folder:
            self.format = format
            return format.folder.read(path, self)
        return folder.read(path, self, self._read_member)

    def _read_member(self, file: Path) -> tuple[Reading, Iterator[Exchange]]:
        log = Log(str(file), pool=self.pool)
        return log, log._counted(log._read_file())  # only the folder is watched

    def _read_file(self) -> Iterator[Exchange]:
        with ExitStack() as files:
            stored = self._copy or files.enter_context(open(self.name, "rb"))
            damage = None
            try:
                plain = streams.unpacked(stored)
            except streams.DamagedGzip as error:
                damage = error
                plain = error.readable
            foreign.refuse_start(plain)
            stream, encoding = streams.as_utf8(plain)
            opened = OpenFile(stream, path=self.path if plain is stored else None)
            yield from self._read_opened(opened, encoding, damage)
            if damage:  # what came before it has been read
                self.problems.append(damage.within(self.name))
                self.unfinished.append(self.problems[-1])

    def _read_opened(self, opened: OpenFile, encoding: str, damage: InputError | None) -> Iterator[Exchange]:
        """The file's exchanges, by the first form that fits: its first bytes, its lines, or its whole text."""
        stream = opened.stream
        if self._growing:
            return self._read_on(self._growing, stream)
        format = registry.of_stream(stream)
        if format and format.stream:
            if damage:
                raise damage
            if exchanges := format.stream.read(opened, self):
                self.format = format
                return exchanges
        format = registry.of_lines(stream, self.name)
        if format and (reader := self._begin_growing(format)):
            return self._read_on(reader, stream)
        if damage:  # only a file that could be growing is of use in part
            raise damage
        if format and format.folder and self.path:
            self._folder = self.path.parent
            self._watch = Watch(self._files())
            self.format = format
            return format.folder.read(self._folder, self)
        if format and format.series:
            self.format = format
            return format.series.read(LineSeries(stream, self), self)
        return self._read_text(opened, encoding)

    def _begin_growing(self, format: Format) -> GrowingReader | None:
        """Sets up and returns the reader that can go on later, if the format has one."""
        if format.growing_reader:
            self.format = format
            self._growing = format.growing_reader(self, self.path)
        elif format.call:
            self._growing = CallLines(self)
        return self._growing

    def _read_on(self, reader: GrowingReader, stream: IO[bytes]) -> Iterator[Exchange]:
        yield from reader.read(stream, hold=self._followed and not self._is_silent)
        if not self._count and reader.is_holding:  # a call in flight is more to show than none
            yield from reader.read(stream, hold=False)

    def _read_text(self, opened: OpenFile, encoding: str) -> Iterator[Exchange]:
        content = decode(streams.read_whole(opened.stream))
        self.unread_text = content
        try:
            exchanges = list(documents.read(content, self))
        except foreign.UnknownFormat:
            foreign.refuse_prefixed_lines(content)
            raise registry.unknown_format() from None
        self.unread_text = ""
        if self.format is documents.REQUEST and opened.path:
            self.document = Document(path=opened.path, text=content, encoding=encoding)
        return iter(exchanges)


def check_appendable(file: Path) -> None:
    """Raises `InputError` unless the file is new, empty or a log in UTF-8. To a gzip file, append gzip members."""
    if not file.is_file():
        return
    advice = "so lines added to it could not be read; name another file"
    with naming(str(file)), file.open("rb") as stream:
        try:
            is_log = _is_call_lines(streams.unpacked(stream), file.name)
        except streams.DamagedGzip as error:
            raise InputError(f"{error.cause}, {advice}") from None
        except InputError:
            is_log = False
        if not is_log:
            raise InputError(f"this is not a JSON Lines log in UTF-8, {advice}")


def _is_call_lines(stream: IO[bytes], name: str) -> bool:
    start = streams.start_of(stream, len(_OWN_LOG_START))
    if _OWN_LOG_START.startswith(start.strip(b"\r\n")):  # empty, or ours, even if its first line is cut off
        return True
    foreign.refuse_start(stream)
    text, _ = streams.as_utf8(stream)
    if text is not stream or registry.of_stream(stream):
        return False
    format = registry.of_lines(stream, name)
    return bool(format and format.call)


def _without_echoed_tokens(exchange: Exchange) -> Exchange:
    """The exchange with an error that does not quote the secrets of its MCP servers."""
    if not (exchange.refused or exchange.failure):
        return exchange
    secrets = mcp_secrets(exchange.request)
    if not secrets:
        return exchange
    (response,) = loads(without_echoes(dumps([exchange.response]), secrets))
    return replace(exchange, response=response, failure=without_echoes(exchange.failure, secrets))
