"""Turns text that is put into a message, and later taken out of it again, into a `clear_at` reminder."""

from collections.abc import Iterator
from itertools import takewhile

from msgspec import Struct

from inspector.advice.appending import CallInContext, Restated, append_changes, betas_for, supports_all, with_betas_for
from inspector.advice.remedy import Remedy, Rewrite
from inspector.advice.rewriting import last_ttl, marked_message
from inspector.advice.units import CLOCK
from inspector.advice.varying_text import are_own_words, is_short_note, is_value, names_a_source, pattern_of
from inspector.advice.workload import Workload
from inspector.api.edits import pooled_copy, pooled_message, repeated_messages
from inspector.api.message import TURN_SCOPED, History, Message
from inspector.api.request import Request
from inspector.base.jsontext import dumps

_FEATURES = ("system-message", "clear-at")
_CODE = """\
messages.append({"role": "user", "content": user_input})  # without the reminder
if reminder:  # never remove it: once it is cleared, it costs nothing
    messages.append({"role": "system", "clear_at": "next_user_message", "content": reminder})
reply = client.beta.messages.create(**settings, messages=messages, betas=%s)"""
_KEEPING_CODE = """\
# Neither delete nor update the reminders in `messages`: only append.
messages += new_messages"""
_CAVEAT = "The model reads the text with the operator's authority, so it must never hold what a user or a tool wrote."


class _Injection(Struct, frozen=True):
    text: str
    remainder: Message | None  # None if the text is a message of its own


class _Injections:
    """What the log shows to be short-lived."""

    def __init__(self) -> None:
        self._by_key: dict[int, _Injection] = {}
        self._patterns: set[str] = set()
        self._promoted: set[str] = set()  # the patterns of what had no authority
        self._found: dict[Message, _Injection | None] = {}

    def __bool__(self) -> bool:
        return bool(self._by_key)

    def learn(self, old: History, new: History) -> None:
        for message, injection in _taken_out(old, new):
            self._by_key[message.key] = injection
            self._patterns.add(pattern_of(injection.text))
            if message.role != "system":
                self._promoted.add(pattern_of(injection.text))

    def are_own_words(self, workload: Workload) -> bool:
        """Whether all that would leave a user's message recurs: in several conversations, if several have any.

        One piece of code takes it all out, so one pasted or retrieved text among it rules out the rest.
        """
        if not is_short_note("".join(self._promoted)) or any(map(names_a_source, self._promoted)):
            return False
        turns = [(call.conversation, _newest_turn(call.request)) for call in workload]
        uses = {
            (wording, conversation, tuple(turn))
            for conversation, turn in turns
            for message in turn
            for wording in self._promoted
            if message.role == "user" and wording in pattern_of(message.text)
        }
        by_conversation = {(wording, conversation) for wording, conversation, _ in uses}
        has_several = len({conversation for _, conversation in by_conversation}) > 1
        wordings = [use[0] for use in (by_conversation if has_several else uses)]
        return set(wordings) == self._promoted and are_own_words(wordings)

    def within(self, request: Request, message: Message) -> _Injection | None:
        if message not in self._found:
            self._found[message] = self._by_key.get(message.key) or self._like_others(request, message)
        return self._found[message]

    def _like_others(self, request: Request, message: Message) -> _Injection | None:
        """What to take out of a message, going by the others.

        No later request shows what would be taken out of a conversation's last.
        """
        if message.role == "assistant" or message.turn_scoped or message.effort:
            return None
        known = [block for block in message.blocks if block.text() and pattern_of(block.text()) in self._patterns]
        injected = [block for block in known if block is message.blocks[-1] or _tells_time(block.text())]
        rest = [block.value for block in message.blocks if block not in injected]
        if not injected or (message.role == "user" and not rest):
            return None
        remainder = pooled_copy(request, message, rest) if rest else None
        return _Injection(text="\n".join(block.text() for block in injected), remainder=remainder)


def rewrite(workload: Workload) -> Rewrite:
    workload = workload.without_guesses()
    restored = _with_reminders_restored(workload)
    reminded = _with_reminders(workload.after(restored))
    if not reminded:
        instruction = "Leave a cleared reminder in the array, unchanged: it costs no tokens."
        return Rewrite(requests=restored, instruction=instruction, code=_KEEPING_CODE)
    return Rewrite(
        requests=restored | reminded,
        instruction=f'Send short-lived text as a system message with `clear_at: "{TURN_SCOPED}"`, and leave it there.',
        code=_CODE % dumps(betas_for(next(iter(reminded.values())), _FEATURES)),
        caveat=_CAVEAT,
    )


def _with_reminders_restored(workload: Workload) -> dict[int, Request]:
    """The requests with their reminders put back, for code that deletes or edits them once they are cleared."""
    restored: dict[int, Request] = {}
    for parent, call in workload.links():
        earlier = restored.get(parent.number, parent.request)
        messages = _restored(earlier.messages, call.request.messages)
        if messages is not call.request.messages and supports_all(call.request, _FEATURES):
            restored[call.number] = with_betas_for(call.request.with_messages(messages), _FEATURES)
    return restored


def _restored(old: History, new: History) -> History:
    start = repeated_messages(old, new)
    last_user = next((index for index in range(len(new) - 1, start, -1) if new[index].role == "user"), start)
    position = start
    messages = []
    changed = False
    for message in old[start:]:
        if position >= last_user:  # a reminder after it would be shown again
            break
        own = new[position]
        if message.key == own.key:
            messages.append(own)
            position += 1
        elif message.turn_scoped and own.role != "user":
            messages.append(message)
            changed = True
            if own.turn_scoped:
                position += 1
        else:
            break
    if changed:
        return new.prefix(start).extended([*messages, *new[position:]])
    return new


def _with_reminders(workload: Workload) -> dict[int, Request]:
    injections = _Injections()
    conversations = set()
    for parent, call in workload.links():
        if supports_all(call.request, _FEATURES):
            injections.learn(parent.request.messages, call.request.messages)
            conversations.add(call.conversation)
    cleaned: dict[int, Request] = {}
    reminders: dict[int, str] = {}
    for call in workload if injections and injections.are_own_words(workload) else ():
        if call.conversation in conversations and supports_all(call.request, _FEATURES):
            request, text = _cleaned(call.request, injections)
            if text:
                cleaned[call.number] = request
                reminders[call.number] = text

    def restate(context: CallInContext) -> Restated:
        return _restate(context.request, reminders.get(context.call.number, ""))

    if cleaned:
        return append_changes(workload.after(cleaned), restate)
    return {}


def _restate(request: Request, text: str) -> Restated:
    if not text:
        return Restated(request=request)
    reminder = pooled_message(request, {"role": "system", "clear_at": TURN_SCOPED, "content": text})
    is_retry = bool(request.messages) and request.messages[-1] is reminder
    return Restated(request=request, message=None if is_retry else reminder)


def _cleaned(request: Request, injections: _Injections) -> tuple[Request, str]:
    """The request without the short-lived text, and that text. A marker on it moves to the block before."""
    turn = _newest_turn(request)
    messages: list[Message] = []
    texts = []
    for message in turn:
        injection = injections.within(request, message)
        if injection is None:
            messages.append(message)
            continue
        texts.append(injection.text)
        if injection.remainder:
            messages.append(marked_message(request, injection.remainder, None))
        if messages and (ttl := last_ttl(message)):
            messages[-1] = marked_message(request, messages[-1], ttl)
    earlier = request.messages.prefix(len(request.messages) - len(turn))
    return request.with_messages(earlier.extended(messages)), "\n\n".join(texts)


def _newest_turn(request: Request) -> list[Message]:
    """What follows the last reply. Text in an earlier turn would be moved past the turns since."""
    return list(takewhile(lambda message: message.role != "assistant", reversed(request.messages)))[::-1]


def _taken_out(old: History, new: History) -> Iterator[tuple[Message, _Injection]]:
    """The messages of `old` that have lost text in `new`, up to the first change of any other kind."""
    start = repeated_messages(old, new)
    position = start
    for index in range(start, len(old)):
        if position >= len(new):
            return
        message = old[index]
        if message.key == new[position].key:
            position += 1
        elif text := _removed_text(message, new[position]):
            yield message, _Injection(text=text, remainder=new[position])
            position += 1
        elif _is_note(old, index) and _has_gone(old, index, new[position]):
            yield message, _Injection(text=message.text, remainder=None)
        else:
            return


def _is_note(messages: History, index: int) -> bool:
    """Whether the message only adds words to the user's turn before it."""
    message = messages[index]
    follows_input = index > 0 and messages[index - 1].role != "assistant"
    is_last = all(later.role == "system" for later in messages[index + 1 :])
    is_plain_text = message.types == {"text"} and not message.effort and not message.turn_scoped
    return follows_input and is_last and is_plain_text and message.role != "assistant"


def _has_gone(old: History, index: int, successor: Message) -> bool:
    return successor.role == "assistant" or (index + 1 < len(old) and old[index + 1].key == successor.key)


def _removed_text(old: Message, new: Message) -> str:
    """What `old` says beyond `new`, if nothing else differs. What goes from a tool's result may be the tool's own."""
    same_blocks = [block.key for block in old.blocks if block.type != "text"] == [
        block.key for block in new.blocks if block.type != "text"
    ]
    if old.role != "user" or new.role != "user" or not new.blocks or not same_blocks:
        return ""
    before, found, after = old.text.partition(new.text) if new.text else ("", "", old.text)
    stands_apart = not new.text or (found and not before[-1:].strip() and not after[:1].strip())
    # Words that come first may introduce what follows them, so only a clock is taken from there.
    if not stands_apart or (before.strip() and not _tells_time(before)):
        return ""
    if after.strip() and old.blocks[-1].type != "text" and not _tells_time(after):
        return ""
    return "\n".join(filter(None, [before.strip(), after.strip()]))


def _tells_time(text: str) -> bool:
    return bool(CLOCK.search(text)) and is_value(pattern_of(text))


REMEDY = Remedy(
    name="turn-scoped",
    causes=("history-changed",),
    rewrite=rewrite,
    moves_text=True,
    yields_to="breakpoints",
)
