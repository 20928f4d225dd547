"""The simulator. It refuses what the rules say the API would, and bills what the cache model predicts."""

from msgspec.structs import replace

from inspector.api.exchange import Usage
from inspector.api.path import spell
from inspector.api.request import Request
from inspector.base.values import Object, as_count, as_list, as_number, dig
from inspector.cache.entries import CacheStore
from inspector.cache.forecast import Forecast, commit, forecast_for
from inspector.cache.keys import Keys
from inspector.live.offline.answers import SimulatedAnswer, simulated_id
from inspector.live.offline.reply_limits import output_tokens, within_limits
from inspector.live.offline.scripted_replies import Replies, written_answer
from inspector.prompt.prompt import Prompt
from inspector.rules.engine import errors
from inspector.rules.rule import Finding
from inspector.session.report import Report

_DEFAULT_TEXT = "This reply is simulated: no model wrote it."
_DEFAULT_SUMMARY = "This summary is simulated: no model wrote it."


class SimulatedCache:
    """The prompt cache that the simulator bills by. It holds only digests, so unlike a session it never forgets."""

    def __init__(self) -> None:
        self._store = CacheStore()
        self._requests = 0

    def applied_to(self, forecast: Report) -> Report:
        if not forecast.billed:
            return forecast
        return replace(forecast, outcome=replace(forecast.outcome, forecast=self._forecast(forecast)))

    def add(self, report: Report) -> None:
        if report.billed:
            self._requests += 1
            commit(self._store, self._forecast(report), report.whole_exchange, self._requests)

    def _forecast(self, report: Report) -> Forecast:
        prompt = Prompt(report.request)
        return forecast_for(prompt, Keys(prompt), self._store, report.exchange.started)


def simulate(forecast: Report, findings: list[Finding], replies: Replies) -> SimulatedAnswer:
    """The answer to the request that `forecast` is about. Only a request that is accepted uses up a reply."""
    request = forecast.request
    if request.bare:
        return SimulatedAnswer.error(400, "The request body must be a JSON object.")
    if request.continues_thread:  # it could not be rebuilt
        return SimulatedAnswer.error(404, "The simulator does not know this thread.", code="thread_not_found")
    if predicted := errors(findings):
        return _rejection(predicted[0])
    if request.envelope.counting:
        name = "inputTokens" if request.platform == "bedrock" else "input_tokens"
        return SimulatedAnswer({name: forecast.predicted.total})
    if as_number(request.get("max_tokens")) == 0:
        return completed(SimulatedAnswer({"content": [], "stop_reason": "max_tokens"}), forecast)
    return completed(replies.next(request) or _default_answer(request), forecast)


def _default_answer(request: Request) -> SimulatedAnswer:
    if request.get("compaction"):
        return written_answer({"type": "compaction", "content": _DEFAULT_SUMMARY, "signature": simulated_id("sig")})
    return within_limits(written_answer(_DEFAULT_TEXT), request)


def _rejection(finding: Finding) -> SimulatedAnswer:
    own_words = finding.message
    if finding.path:
        own_words = f"{spell(finding.path)}: {own_words}"
    return SimulatedAnswer.error(finding.status, finding.api_message or own_words, code=finding.error_code)


def completed(answer: SimulatedAnswer, forecast: Report) -> SimulatedAnswer:
    """A reply's content as a whole message, with the usage that the request would have. An error stays as it is."""
    if answer.status != 200:
        return answer
    request = forecast.request
    output = as_count(dig(answer.body, "usage", "output_tokens"))
    usage = _usage_fields(forecast.predicted, output or output_tokens(request, as_list(answer.body.get("content"))))
    if request.get("compaction"):  # which is billed in an iteration alone
        usage = _usage_fields(Usage(), 0) | {"iterations": [{"type": "compaction"} | usage]}
    elif server_tools := dig(answer.body, "usage", "server_tool_use"):
        usage["server_tool_use"] = server_tools
    head = {"id": simulated_id("msg"), "type": "message", "role": "assistant", "model": request.model_id}
    return SimulatedAnswer(head | answer.body | {"stop_sequence": answer.body.get("stop_sequence"), "usage": usage})


def replayed(answer: SimulatedAnswer, forecast: Report) -> SimulatedAnswer:
    """A recorded reply as a whole message. It keeps its usage, by which an agent may decide when to compact."""
    message = completed(answer, forecast).body
    if Usage.recorded(answer.body.get("usage")).total:
        return SimulatedAnswer(message | {"usage": answer.body["usage"]})
    return SimulatedAnswer(message)


def _usage_fields(usage: Usage, output: int) -> Object:
    return {
        "input_tokens": usage.uncached,
        "cache_creation_input_tokens": usage.write,
        "cache_read_input_tokens": usage.read,
        "cache_creation": {
            "ephemeral_5m_input_tokens": usage.write - usage.write_1h,
            "ephemeral_1h_input_tokens": usage.write_1h,
        },
        "output_tokens": output,
    }
