"""What the debugger holds: the conditions that the user has set, and the calls and replies that wait."""

import asyncio
from collections.abc import Callable
from enum import StrEnum
from hashlib import blake2b
from time import monotonic

from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.lineage.carrying import Lapse
from inspector.live.call import LiveCall
from inspector.live.debug.plans import OtherCall, Plan
from inspector.live.offline.answers import SimulatedAnswer, usual_stop_reason
from inspector.session.conditions import Condition
from inspector.session.story import Scene

LEVELS = ("error", "miss", "all")  # each holds what the one before does, and more
NOTHING = "none"


class HoldPolicy:
    """What is held: a level, any number of conditions, or both."""

    def __init__(self, *texts: str) -> None:
        """Takes the values of `--hold`. Raises `InputError` if one is no condition."""
        words = [text.strip().lower() for text in texts]
        self.level = next((level for level in reversed(LEVELS) if level in words), "")
        others = [text.strip() for text, word in zip(texts, words, strict=True) if word not in (*LEVELS, NOTHING)]
        self.conditions = tuple(map(Condition.parse, dict.fromkeys(others)))
        if NOTHING in words and self.texts:
            raise InputError(f"“{NOTHING}” holds nothing, so it cannot be combined with “{self.texts[0]}”")

    @property
    def texts(self) -> list[str]:
        return list(filter(None, [self.level, *(condition.text for condition in self.conditions)]))

    def with_level(self, level: str) -> "HoldPolicy":
        return HoldPolicy(level, *(condition.text for condition in self.conditions))

    def without(self, text: str) -> "HoldPolicy":
        return HoldPolicy(*(each for each in self.texts if each != text))

    def met_by_request(self, scene: Callable[[], Scene]) -> Condition | None:
        """The first condition that stops a request before it leaves. `scene` is only called if need be."""
        about_it = (condition for condition in self.conditions if not condition.about_reply)
        return next((condition for condition in about_it if condition.holds_of_request(scene())), None)

    def awaiting_reply(self, scene: Callable[[], Scene]) -> list[Condition]:
        """The conditions that the reply to a request may yet meet."""
        about_it = (condition for condition in self.conditions if condition.about_reply)
        return [each for each in about_it if not each.about_request or each.holds_of_request(scene())]


class HoldReason(StrEnum):
    LAPSED_EDIT = "it would undo an edit"
    ERROR = "as it came, the API would reject it"
    MISS = "as it came, it would miss the cache"
    CONDITION = "it meets a condition"
    POLICY = "every request is held"
    GOES_LIVE = "the rerun goes live here"
    STRAY = "the log has no reply for it, so `s` would send it to the API"
    ASKED_AGAIN = "you asked the model again"


class Hold:
    """A call that waits for the user.

    It outlives its connection: a client that gives up and tries again is still the same hold.
    """

    def __init__(self, reason: HoldReason, sent: Request | OtherCall, condition: Condition | None = None) -> None:
        self.reason = reason
        self.condition = condition
        self.fingerprint = fingerprint_of(sent)
        self.lapses: tuple[Lapse, ...] = ()
        self.has_client = False
        self.answer: SimulatedAnswer | None = None
        self.decided = asyncio.Event()
        self._since = monotonic()

    @property
    def waited_ms(self) -> int:
        return round(1_000 * (monotonic() - self._since))

    @property
    def is_risky(self) -> bool:
        """Whether letting it go would undo an edit, or pay for a call that was to be played back."""
        return bool(self.lapses) or self.reason is HoldReason.STRAY


class HeldCall(Hold):
    """A request for a reply or for a token count."""

    def __init__(self, plan: Plan, reason: HoldReason, condition: Condition | None = None) -> None:
        super().__init__(reason, plan.received, condition)
        self.plan = plan
        self.lapses = plan.lapses


class HeldReply(Hold):
    """A reply that is whole and paid for, and that the agent does not have yet."""

    def __init__(self, plan: Plan, call: LiveCall, condition: Condition | None, log: Callable[[], None]) -> None:
        """`log` is called once the user has decided, so that the call's line can say what became of the reply."""
        super().__init__(HoldReason.CONDITION if condition else HoldReason.ASKED_AGAIN, plan.received, condition)
        self.plan = plan
        self.call = call
        self.exchange = call.exchange()
        self.log = log
        self.is_asked_again = False

    def taken_apart(self, draft: Request, *, is_joined: bool) -> tuple[Request, SimulatedAnswer | None]:
        """A draft of this call as its request, and the reply if the user has changed it. A deleted one is empty.

        `is_joined` tells that the reply was put among the draft's messages, to be edited.
        """
        if not is_joined:
            return draft, None
        spoken = [index for index, message in enumerate(draft.messages) if message.role != "system"]
        if not spoken or draft.messages[spoken[-1]].role != "assistant":
            return draft, SimulatedAnswer({"content": []})
        reply = draft.messages[spoken[-1]]
        request = draft.spliced(spoken[-1], spoken[-1] + 1)
        content = [block.value for block in reply.blocks]
        if content == self.exchange.content:
            return request, None
        return request, SimulatedAnswer({"content": content, "stop_reason": usual_stop_reason(content)})


class HeldOtherCall(Hold):
    def __init__(self, call: OtherCall, reason: HoldReason, lapses: tuple[Lapse, ...]) -> None:
        super().__init__(reason, call)
        self.call = call
        self.lapses = lapses


def fingerprint_of(sent: Request | OtherCall) -> bytes:
    """A digest by which a call is known when it is tried again.

    It leaves out `stream`, which some clients then drop.
    """
    if isinstance(sent, OtherCall):
        return blake2b(f"{sent.method} {sent.path} ".encode() + sent.body).digest()
    return blake2b(f"{sent.envelope.counting} ".encode() + sent.drop("stream").to_bytes()).digest()
