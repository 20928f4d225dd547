"""What `why` asks of a reply, and what is known of the answer."""

from enum import Enum, auto
from itertools import takewhile
from typing import Literal, TypeAlias

from msgspec import Struct

from inspector.api.request import Request
from inspector.base.regex import Regex
from inspector.experiments.elimination import Cause, Conclusion, Elimination
from inspector.experiments.suspects import Suspect
from inspector.session.conditions import STOP_REASONS, Condition
from inspector.session.story import Reply

BETWEEN_WORDS = r"\W*"

_OPENING_WORDS = 3  # more would seldom recur
_WORD = Regex(r"\w{1,20}")


def behaviour_of(reply: Reply, request: Request) -> str:
    """What a reply did, as a condition: its calls, or an unusual end, or that it called nothing, or how it began."""
    if names := dict.fromkeys(call.name for call in reply.calls):
        return " & ".join(f"tool:{name}" for name in names)
    if reply.stop_reason in STOP_REASONS and reply.stop_reason != "end_turn":
        return f"stop:{reply.stop_reason}"
    opening = _WORD.findall(reply.text)[:_OPENING_WORDS]
    if request.get("tools") or not opening:
        return "stop:end_turn"
    return "said:" + BETWEEN_WORDS.join(opening)


def asked_and_replied(conversation: Request, index: int) -> tuple[Request, Reply]:
    """The request that the model's turn at `index` answered, and that turn."""
    start = conversation.reply_near(index + 1, -1) or 0
    turn = takewhile(lambda message: message.role == "assistant", conversation.messages[start:])
    content = [block.value for message in turn for block in message.blocks]
    return conversation.with_messages(conversation.messages.prefix(start)), Reply(content, recorded=False)


class Interruption(Enum):
    STOPPED = auto()
    BUDGET = auto()
    FAILURE = auto()


# How a search ended, in the words of `why --json`.
Verdict: TypeAlias = Literal["found", "many", "none", "rare", "unclear", "undecided", "budget", "failed", "stopped"]
_VERDICTS: dict[Conclusion | Interruption, Verdict] = {
    Conclusion.MANY: "many",
    Conclusion.RARE: "rare",
    Conclusion.UNCLEAR: "unclear",
    Conclusion.UNDECIDED: "undecided",
    Interruption.BUDGET: "budget",
    Interruption.FAILURE: "failed",
    Interruption.STOPPED: "stopped",
}


class Answer(Struct, frozen=True):
    """What a search has found so far."""

    when: Condition
    suspects: list[Suspect]
    search: Elimination
    interruption: Interruption  # what ended it, if its conclusion is that something did

    @property
    def verdict(self) -> Verdict:
        match self.search.conclusion:
            case Conclusion.SEARCHED:
                return "found" if self.search.causes else "none"
            case Conclusion.INTERRUPTED | None:
                return _VERDICTS[self.interruption]
            case conclusion:
                return _VERDICTS[conclusion]

    def suspects_of(self, cause: Cause) -> list[Suspect]:
        """What a cause names: each suspect that suffices, or else one that has all its text."""
        suspects = [self.suspects[number] for number in cause.suspects]
        if cause.each_suffices or len(suspects) == 1:
            return suspects
        return [Suspect("\n\n".join(suspect.text for suspect in suspects), (suspects[0].first,))]
