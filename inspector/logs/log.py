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
from inspector.api.secrets import hide_tokens
from inspector.api.wording import plural
from inspector.base.errors import InputError, naming
from inspector.base.jsontext import decode, loads
from inspector.logs import body, folder, foreign, streams, text
from inspector.logs.claude_code import locations, raw_bodies, stream_json
from inspector.logs.claude_code.transcript_files import TranscriptReader
from inspector.logs.cursor import LineCursor
from inspector.logs.formats import batches, claude_tap_compact, har, vcr
from inspector.logs.layout import FileLayout, binary_layout, text_layout
from inspector.logs.lines import LinesReader
from inspector.logs.ordering import Disorder, Timeline
from inspector.logs.reading import Reading
from inspector.logs.watch import LogChange, Watch

_AUTHORED = (body.REQUEST, body.MESSAGE, text.RELAXED, text.MARKDOWN, "Python", "curl")
_GROWING = (FileLayout.LINES, FileLayout.TRANSCRIPT)
# Seconds without a write, after which a call that seems to be in flight is shown as it stands. Few replies take longer.
_LONGEST_SILENCE = 120
_LULL = 3  # seconds without a write, after which calls that overlapped are put in order
_GATHERED_AT_ONCE = 2**20  # bytes, which are read before anyone could notice the wait
_IN_ORDER = (locations.NAME, stream_json.NAME, raw_bodies.NAME)  # their readers work out the calls and their order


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
        self._followed = followed
        self._copy: IO[bytes] | None = None
        if pasted is not None:
            self._copy = io.BytesIO(pasted.encode(errors="replace"))
        self._has_defaults = self.defaults != Envelope()
        self._watch: Watch | None = None
        self._lines: LinesReader | None = None
        self._transcript: TranscriptReader | None = None
        self._folder: Path | None = None
        self._timeline = Timeline()
        self._may_stream = followed
        self._handed_on: float | None = None  # the share of the calls, if they are gathered first
        self._count = 0

    @property
    def is_authored(self) -> bool:
        """A request that someone wrote, not recorded traffic."""
        return self.format in _AUTHORED

    @property
    def path(self) -> Path | None:
        if self._copy is not None or self.name == "-":
            return None
        return Path(self.name)

    @property
    def done(self) -> float:
        """From 0 to 1, of the reading and of what its caller does with each exchange."""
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

    @property
    def _can_read_on(self) -> bool:
        """Its format allows going on from where the last `read` ended."""
        return bool(self._lines or self._transcript)

    def change(self) -> LogChange:
        """What has become of the files since the last `read` began."""
        if self._watch is None:
            return LogChange.NONE
        change = self._watch.change(self._files())
        if change is not LogChange.NONE and (self._folder or self.format == claude_tap_compact.STORE):
            return LogChange.REVISED
        if change not in (LogChange.NONE, LogChange.GROWN):
            return change
        if self._transcript and self._transcript.is_outdated:
            return LogChange.REVISED
        if self._transcript and self._transcript.is_holding and self._is_silent:
            return LogChange.GROWN
        if change is LogChange.GROWN and self._count and not self._can_read_on:
            return LogChange.REVISED
        return change

    @property
    def needs_arranging(self) -> bool:
        """What was handed on as it came was out of order, or held a call twice. `reopened` mends that."""
        if self._timeline.disorder is Disorder.OVERLAP:  # a busy log would be read again after every call
            return self._watch is not None and self._watch.seconds_since_written > _LULL
        return self._timeline.disorder is Disorder.GRAVE

    def reopened(self) -> "Log":
        """The same file, to be read from its start."""
        log = Log(self.name, self.defaults, followed=True)
        log._may_stream = self._may_stream and not self._timeline.disorder
        return log

    def _files(self) -> list[Path]:
        """Those whose changes show in this log. A folder's own time tells of new files."""
        if self.path is None:
            return []
        if self._folder:
            return [self._folder, *self._folder.glob("*.jsonl")]
        return [self.path, claude_tap_compact.journal_of(self.path), *locations.subagent_files(self.path)]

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
        if self.is_authored or self.format in _IN_ORDER:
            yield from records
        elif is_first_reading and not (self._may_stream and self._size() > _GATHERED_AT_ONCE):
            yield from self._gathered(records)
        else:
            yield from filter(self._timeline.admit, records)

    def _size(self) -> int:
        """In bytes. What cannot be opened again, such as a pipe, counts for nothing."""
        files = self._folder.iterdir() if self._folder else self._files()
        return sum(file.stat().st_size for file in files if file.is_file())

    def _gathered(self, records: Iterator[Exchange]) -> Iterator[Exchange]:
        """The last line may be the first call. What stands before an unreadable part is still worth having."""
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
        """As they are written."""
        with naming(self.name):
            if not self._begin_reading():
                return
            exchanges = self._read_folder(self._folder) if self._folder else self._read_file()
            for exchange in exchanges:
                self._count += 1
                yield self._completed(exchange)
            self.progress = 1
            if not self._count:
                raise self._why_empty()

    def _begin_reading(self) -> bool:
        """False if there is nothing to read on from."""
        if self.path and self.path.is_dir():
            self._folder = self.path
        elif self._copy is None and (self.path is None or self.path.is_fifo() or self.path.is_char_device()):
            self._copy = streams.copy_of_pipe(self.name)
        watch = Watch(self._files())  # noted before the check, so that no change can fall between the two
        if self._can_read_on and self.change() is not LogChange.GROWN:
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
        """With what the options and the request's own metadata add, and without the tokens of recorded traffic."""
        request = exchange.request
        if not self.is_authored:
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
        if raw_bodies.recognises(path):
            return raw_bodies.read(path, self)
        return folder.read(path, self, self._read_member)

    def _read_member(self, file: Path) -> tuple[Reading, Iterator[Exchange]]:
        log = Log(str(file), pool=self.pool)
        return log, log._records()

    def _read_file(self) -> Iterator[Exchange]:
        with ExitStack() as files:
            stored = self._copy or files.enter_context(open(self.name, "rb"))
            damage = None
            try:
                plain = streams.unpacked(stored)
            except streams.DamagedGzip as error:
                damage = error
                plain = error.readable
            plain_path = self.path if plain is stored else None
            if binary_layout(plain) is FileLayout.SQLITE and not damage:
                yield from claude_tap_compact.read_store(plain_path, plain, self)
                return
            stream, encoding = streams.as_utf8(plain)
            layout = self._layout_of(stream)
            if damage and layout not in _GROWING:
                raise damage
            if layout is FileLayout.DOCUMENT:
                yield from self._read_document(stream, plain_path, encoding)
            else:
                yield from self._read_as(layout, stream)
            if damage:  # what came before it has been read
                self.problems.append(damage.within(self.name))
                self.unfinished.append(self.problems[-1])

    def _layout_of(self, stream: IO[bytes]) -> FileLayout:
        if self._lines:
            return FileLayout.LINES
        if self._transcript:
            return FileLayout.TRANSCRIPT
        return text_layout(stream, self.name)

    def _read_as(self, layout: FileLayout, stream: IO[bytes]) -> Iterator[Exchange]:
        match layout:
            case FileLayout.LINES:
                self._lines = self._lines or LinesReader(self)
                return self._lines.read(stream)
            case FileLayout.TRANSCRIPT:
                return self._read_transcript(stream)
            case FileLayout.STREAM_JSON:
                return stream_json.read(LineCursor(self).parse_new(stream, loads), self)
            case FileLayout.BATCH_LINES:
                return batches.read_lines(stream, self)
            case FileLayout.RAW_INDEX if self.path:
                self._folder = self.path.parent
                self._watch = Watch(self._files())
                return raw_bodies.read(self._folder, self)
            case FileLayout.RAW_INDEX:
                raise InputError("this is the index of a folder of raw bodies; open that folder")
            case FileLayout.CASSETTE:
                return vcr.read_stream(stream, self)
        return self._read_har(stream)

    def _read_har(self, stream: IO[bytes]) -> Iterator[Exchange]:
        entries = har.split_entries(streams.read_whole(stream))
        if entries is None:
            return self._read_document(stream, path=None, encoding="")
        return har.read(entries, self)

    def _read_transcript(self, stream: IO[bytes]) -> Iterator[Exchange]:
        self._transcript = self._transcript or TranscriptReader(self, self.path)
        yield from self._transcript.read(stream, hold=self._followed and not self._is_silent)
        if not self._count and self._transcript.is_holding:  # a call in flight is more to show than none
            yield from self._transcript.read(stream, hold=False)

    def _read_document(self, stream: IO[bytes], path: Path | None, encoding: str) -> Iterator[Exchange]:
        """`path` is given if the text could be written back to it."""
        content = decode(streams.read_whole(stream))
        try:
            exchanges = list(text.read(content, self))
        except InputError as error:
            if error.cause == foreign.UNKNOWN:
                foreign.refuse_prefixed_lines(content)
            raise
        if self.format == body.REQUEST and path:
            self.document = Document(path=path, text=content, encoding=encoding)
        return iter(exchanges)
