"""`analyse` and `recording`: many requests, and what the cache made of them."""

import os
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from inspector.advice.adviser import shortlist_of
from inspector.api.envelope import Envelope
from inspector.api.exchange import Exchange
from inspector.api.path import spell
from inspector.api.pool import MessagePool
from inspector.api.wording import plural, visible
from inspector.base.errors import InputError
from inspector.base.jsontext import plain
from inspector.base.values import Object
from inspector.live.journal import Journal, RunReader
from inspector.live.offline.scripted_replies import ReplySource, load_replies
from inspector.live.record.recorder import Recorder
from inspector.live.record.recording_blocks import open_block
from inspector.logs.log import Log
from inspector.present.remedies.remedy_sentences import remedy_sentence
from inspector.present.report.log_summary import stopped_sentences, summary_lines
from inspector.present.report.two_runs import departure_lines, departure_sentence
from inspector.public.requests import check_platform, request_of, rule_names
from inspector.session.published import (
    CacheMiss,
    Caching,
    PublishedCall,
    PublishedFinding,
    caching_of,
    call_of,
    findings_of,
    telling_of,
)
from inspector.session.report import Report
from inspector.session.runs import Parting
from inspector.session.session import Session
from inspector.session.story import Scene, Story, ToolCall
from inspector.session.totals import totals


class AnalysedCall(PublishedCall, frozen=True):
    request: int  # whose reply made it


class AnalysedRequest(Caching, frozen=True, kw_only=True, dict=True):
    """A line of `inspector cache --json` and of `story --json`, with the findings of `check --json`."""

    file: str | None
    request: int
    findings: list[PublishedFinding]
    duration_ms: float | None
    stop_reason: str | None
    text: str
    calls: list[AnalysedCall]

    @classmethod
    def of(cls, scene: Scene, file: str | None) -> "AnalysedRequest":
        report = scene.report
        keys = asdict(caching_of(report, remedy_sentence(report))) | asdict(telling_of(scene))
        keys["calls"] = list(map(_analysed_call, scene.calls))
        analysed = cls(**keys, file=file, request=report.number, findings=findings_of(report.findings))
        vars(analysed)["scene"] = scene  # no field, so that printing a request does not print its whole history
        return analysed

    @cached_property
    def body(self) -> Object:
        """The request's body, which in a thread has the whole history."""
        body: Object = plain(vars(self)["scene"].report.request.body)
        return body

    @cached_property
    def reply(self) -> Object | None:
        """The message that came back, or what the next request carries of it."""
        scene: Scene = vars(self)["scene"]
        if scene.reply is None:
            return None
        carried = {"role": "assistant", "content": scene.reply.content}
        reply: Object = plain(scene.report.exchange.response if scene.reply.recorded else carried)
        return reply

    def __copy__(self) -> "AnalysedRequest":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """How it is pickled or deeply copied: with its body and its reply, in place of the session behind them."""
        return *super().__reduce__(), {"body": self.body, "reply": self.reply}


def _analysed_call(call: ToolCall) -> AnalysedCall:
    return AnalysedCall(**asdict(call_of(call)), request=call.request)


class Departure(Struct, frozen=True):
    """A request that differs from the recording that was played back."""

    request: int | None  # None if the agent did not make it
    recorded: int | None  # its number in the recording, or None if that lacks it
    paths: list[str]
    message: str

    @classmethod
    def of(cls, parting: Parting) -> "Departure":
        return cls(
            request=parting.new.number if parting.new else None,
            recorded=parting.old.number if parting.old else None,
            paths=[spell(difference.path) for difference in parting.differences],
            message=departure_sentence(parting),
        )


def _error_of_the_run(rule: str, sentence: str) -> PublishedFinding:
    """The finding for a call that was kept from the API, or that differs from its recording.

    It is an error, or a test would pass on an agent that never got an answer, or got those meant for another.
    """
    return PublishedFinding(
        rule=rule,
        severity="error",
        path="",
        message=sentence,
        api_message=None,
        error_code=None,
        fix=None,
        suggestion=None,
        basis="recorded",
    )


class Traffic:
    """The requests of a run or a log. During a recording, it holds the calls that have ended so far."""

    def __init__(
        self,
        reports: Callable[[], list[Report]],
        file: str | None,
        recorder: Recorder | None = None,
        *,
        allow_changes: bool = False,
    ) -> None:
        self._allow_changes = allow_changes
        self._reports = reports
        self._file = file
        self._recorder = recorder
        self._analysed: tuple[list[Report], list[AnalysedRequest]] = ([], [])  # the last `requests`, and of what
        self.base_url = recorder.url if recorder else None

    @property
    def requests(self) -> list[AnalysedRequest]:
        reports = self._reports()
        known, requests = self._analysed
        if reports is not known:
            requests = [AnalysedRequest.of(scene, self._file) for scene in Story(reports)]
            self._analysed = (reports, requests)
        return list(requests)

    @property
    def calls(self) -> list[AnalysedCall]:
        """The tool calls of all the replies, in order."""
        return list(map(_analysed_call, Story(self._reports()).calls))

    @property
    def errors(self) -> list[PublishedFinding]:
        """What the API rejected, or would reject, then the calls that were stopped, then the `differences`."""
        findings = (finding for report in self._reports() for finding in findings_of(report.findings))
        rejections = [finding for finding in findings if finding.severity == "error"]
        stopped = [_error_of_the_run("call-stopped", sentence) for sentence in stopped_sentences(self._stopped)]
        changes = [] if self._allow_changes else self.differences
        return rejections + stopped + [_error_of_the_run("recording-differs", change.message) for change in changes]

    @property
    def differences(self) -> list[Departure]:
        """The requests that differ from the log in `replies`."""
        return list(map(Departure.of, self._departures))

    @property
    def _departures(self) -> list[Parting]:
        return self._recorder.departures(self._reports()) if self._recorder else []

    @property
    def _stopped(self) -> Mapping[str, int]:
        return self._recorder.stopped if self._recorder else {}

    @property
    def misses(self) -> list[CacheMiss]:
        lost = (caching_of(report, remedy_sentence(report)).miss for report in self._reports() if report.lost_cache)
        return [miss for miss in lost if miss]

    @property
    def hit_rate(self) -> float:
        """The share of all input tokens that was read from the cache."""
        return totals(self._reports()).hit_rate

    @property
    def cost_usd(self) -> float | None:
        """The cost at list prices. None if no model's price is known."""
        return totals(self._reports()).usd

    def summary(self) -> str:
        """What a failing test should print: each error, trouble and miss, with its cause and remedy."""
        reports = self._reports()
        lines = summary_lines(reports, shortlist_of(reports), self._stopped)
        if self._recorder and self._recorder.playback:
            lines += departure_lines(self._departures, self._recorder.playback.name)
        return visible("\n".join(lines))

    def __repr__(self) -> str:
        return f"<Traffic: {self.summary().splitlines()[0]}>"


def analyse(
    source: str | os.PathLike[str] | Iterable[Mapping[str, Any]],
    /,
    *,
    platform: str | None = None,
    api_version: str | None = None,
    ignore: Collection[str] = (),
) -> Traffic:
    """The traffic in a log, or in request bodies that are taken as sent in that order."""
    session = Session(rule_names(ignore))
    if isinstance(source, str | os.PathLike):
        check_platform(platform)
        log = Log(os.fspath(source), Envelope(platform=platform, api_version=api_version))
        reports = list(session.read(log))
        if log.problems:  # a test must not pass on the part that could be read
            raise log.problems[0]
        return Traffic(lambda: reports, file=log.name)
    pool = MessagePool()
    reports = []
    for body in source:
        if not isinstance(body, Mapping) or "role" in body:
            raise TypeError("give a path, or a list of request bodies")
        request = request_of(body, {}, platform=platform, api_version=api_version, pool=pool)
        reports.append(session.add(Exchange(request)))
    return Traffic(lambda: reports, file=None)


@contextmanager
def recording(
    *,
    offline: bool = False,
    replies: ReplySource = None,
    output: str | os.PathLike[str] | None = None,
    ignore: Collection[str] = (),
    allow_changes: bool = False,
) -> Iterator[Traffic]:
    """Records the calls of every client that is made inside the block, or pointed at `traffic.base_url`.

    Offline, the simulator answers every call of this process, whenever its client was made and whatever its base URL.
    It says `replies`, which is a list of texts, tool calls and errors, or a file. If the run differs from a log
    that is played back, the block ends with an `AssertionError`, unless `allow_changes`.
    The log is appended to `output`, if that is given.
    """
    if replies is not None and not offline:
        raise InputError("replies are for the simulator, so they need offline=True")
    ignored = rule_names(ignore)
    problems: list[str] = []
    with ExitStack() as stack:
        file = Path(output or Path(stack.enter_context(TemporaryDirectory())) / "traffic.jsonl")
        journal = Journal(file.absolute())  # the block may change the working directory
        script = load_replies(replies) if offline else None
        reader = RunReader(journal, ignored, offline=offline)
        stack.callback(reader.reports)  # while the file still exists

        def new_recorder(environment: Mapping[str, str]) -> Recorder:
            return Recorder(journal, problems.append, replies=script, configuration=environment)

        recorder = stack.enter_context(open_block(new_recorder, offline=offline))

        def logged_so_far() -> list[Report]:
            recorder.flush()
            return reader.reports()

        name = os.fspath(output) if output else None
        traffic = Traffic(logged_so_far, file=name, recorder=recorder, allow_changes=allow_changes)
        yield traffic
    for problem in (*problems, *stopped_sentences(recorder.stopped)):
        warnings.warn(f"inspector: {problem}", stacklevel=3)
    if not allow_changes and (differences := traffic.differences):
        stale = f"The recording is stale in {plural(len(differences), 'request')}. {differences[0].message}"
        raise AssertionError(f"{stale} Record it again, or pass allow_changes=True.")
