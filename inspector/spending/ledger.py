"""Charges each block of a log every time that it is sent, at the price at which it was billed.

A request repeats the history before it, so charging item by item would take time in the square of a log's length.
Instead a charge is noted once, on the last item that it covers, and passes down when that item leaves the stack.
"""

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Mapping

from msgspec import Struct

from inspector.api.exchange import Usage
from inspector.api.message import History
from inspector.api.models import Price
from inspector.api.path import Path
from inspector.cache.cost import dollars_of
from inspector.prompt.place import Calibration
from inspector.prompt.prompt import Prompt
from inspector.session.report import Report
from inspector.spending.context import FRAMING, NOT_IN_FILE, SERVER_TURNS, fit_to, fitted_size
from inspector.spending.items import Item, message_items, system_items, tool_items


class Charge(Struct):
    """What one item cost, over all the requests that sent it."""

    item: Item
    number: int  # of the request that first sent it, in which `item.path` lies
    sends: int = 0
    tokens: float = 0  # in all its sends
    usd: float = 0

    @property
    def size(self) -> float:
        return self.tokens / max(1, self.sends)

    def add(self, tokens: float, usd: float) -> None:
        self.sends += 1
        self.tokens += tokens
        self.usd += usd


class Charges(dict[Hashable, Charge]):
    def of(self, item: Item, number: int) -> Charge:
        identity = item.identity
        if identity not in self:
            self[identity] = Charge(item=item, number=number)
        return self[identity]


class _Layer(Struct):
    item: Item
    charge: Charge
    # The estimates, summed from the bottom of the stack to here:
    tokens: float
    unknown: int
    # What this item and all beneath it owe, for each estimated token and each part of unknown size:
    sends: int = 0
    tokens_per_token: float = 0
    tokens_per_unknown: float = 0
    usd_per_token: float = 0
    usd_per_unknown: float = 0


class ItemStack:
    """The items of a section of the prompt, as the latest request sent them."""

    def __init__(self, charges: Charges) -> None:
        self._charges = charges
        self._layers: list[_Layer] = []

    def __len__(self) -> int:
        return len(self._layers)

    @property
    def tokens(self) -> float:
        if self._layers:
            return self._layers[-1].tokens
        return 0

    @property
    def unknown(self) -> int:
        if self._layers:
            return self._layers[-1].unknown
        return 0

    def push(self, items: Iterable[Item], number: int) -> None:
        for item in items:
            layer = _Layer(
                item=item,
                charge=self._charges.of(item, number),
                tokens=self.tokens + item.tokens,
                unknown=self.unknown + item.unknown,
            )
            self._layers.append(layer)

    def count_send(self, fit: Calibration) -> None:
        if self._layers:
            top = self._layers[-1]
            top.sends += 1
            top.tokens_per_token += fit.scale
            top.tokens_per_unknown += fit.per_unknown

    def charge(self, length: float, usd_per_token: float, fit: Calibration) -> None:
        """Charges the first `length` tokens, which may end inside an item."""
        whole = bisect_right(self._layers, length, key=lambda layer: fitted_size(fit, layer.tokens, layer.unknown))
        covered = 0.0
        if whole:
            last = self._layers[whole - 1]
            last.usd_per_token += usd_per_token * fit.scale
            last.usd_per_unknown += usd_per_token * fit.per_unknown
            covered = fitted_size(fit, last.tokens, last.unknown)
        if whole < len(self._layers):
            self._layers[whole].charge.usd += usd_per_token * (length - covered)

    def cut_to(self, height: int) -> None:
        """Settles what the items above `height` owe, and removes them."""
        while len(self._layers) > height:
            layer = self._layers.pop()
            item = layer.item
            layer.charge.sends += layer.sends
            layer.charge.tokens += item.tokens * layer.tokens_per_token + item.unknown * layer.tokens_per_unknown
            layer.charge.usd += item.tokens * layer.usd_per_token + item.unknown * layer.usd_per_unknown
            if self._layers:
                _pass_down(layer, self._layers[-1])


def _pass_down(layer: _Layer, beneath: _Layer) -> None:
    beneath.sends += layer.sends
    beneath.tokens_per_token += layer.tokens_per_token
    beneath.tokens_per_unknown += layer.tokens_per_unknown
    beneath.usd_per_token += layer.usd_per_token
    beneath.usd_per_unknown += layer.usd_per_unknown


class _Rate(Struct, frozen=True):
    """A price for every token from the start of the prompt up to `end`. Rates add up, and one may be negative."""

    end: int
    usd_per_token: float


def _rates(usage: Usage, price: Price) -> list[_Rate]:
    """The rates of a prompt, which is billed in this order: read, written for an hour, for five minutes, uncached."""
    bands = [
        Usage(read=usage.read),
        Usage(write=usage.write_1h, write_1h=usage.write_1h),
        Usage(write=usage.write - usage.write_1h),
        Usage(uncached=usage.uncached),
    ]
    rates = []
    end = usage.total
    later_price = 0.0
    for band in reversed(bands):
        if band.total:
            band_price = dollars_of(band, price) / band.total
            rates.append(_Rate(end=end, usd_per_token=band_price - later_price))
            end -= band.total
            later_price = band_price
    return rates


class _Shown(Struct, frozen=True):
    """All that decides the items of a request's messages."""

    messages: History
    basis: Hashable  # when this changes, any item may
    last_user: int
    thinking_from: int
    cleared: frozenset[Path]

    @classmethod
    def of(cls, prompt: Prompt) -> "_Shown":
        compaction = prompt.step.compaction
        return cls(
            messages=prompt.request.messages,
            basis=(prompt.tokenizer, prompt.request.fields.get("tools"), compaction and compaction.path),
            last_user=prompt.step.last_user,
            thinking_from=prompt.clearing.thinking_from,
            cleared=frozenset(prompt.clearing.results),
        )

    def alike_until(self, other: "_Shown") -> int:
        """How many leading messages have the same items in both."""
        if self.basis != other.basis:
            return 0
        # A user message clears the turn-scoped messages since the one before it.
        limits = [self.messages.shared_with(other.messages), self.last_user + 1, other.last_user + 1]
        if self.thinking_from != other.thinking_from:
            limits += [self.thinking_from, other.thinking_from]
        limits += [int(path[1]) for path in self.cleared ^ other.cleared]
        return min(limits)


class _MessageStack(ItemStack):
    """The messages of one conversation."""

    def __init__(self, charges: Charges) -> None:
        super().__init__(charges)
        self._shown: _Shown | None = None
        self._heights = [0]  # of the stack, after each number of messages

    def follow(self, prompt: Prompt, number: int, thinking_sizes: Mapping[str, float]) -> None:
        shown = _Shown.of(prompt)
        kept = self._shown.alike_until(shown) if self._shown else 0
        self._shown = shown
        self.cut_to(self._heights[kept])
        del self._heights[kept + 1 :]
        for index in range(kept, prompt.count):
            self.push(message_items(prompt, index, thinking_sizes), number)
            self._heights.append(len(self))


class Ledger:
    """Divides the input of each request among its items."""

    def __init__(self, charges: Charges, thinking_sizes: Mapping[str, float]) -> None:
        """Adds to `charges`, which are complete after `settle`."""
        self._charges = charges
        self._thinking_sizes = thinking_sizes
        self._heads: dict[Hashable, ItemStack] = {}
        self._conversations: dict[int, _MessageStack] = {}

    def add(self, report: Report, usage: Usage, price: Price) -> None:
        """Divides the input tokens of `usage` among the items of the request."""
        prompt = report.prompt()
        stacks = self._stacks(prompt, report)
        total = usage.total
        if report.exchange.usage and not report.exchange.prompt_tokens:  # it sums up the server's own tool calls
            total = min(total, prompt.tokens())
        estimated = prompt.overhead + sum(stack.tokens for stack in stacks)
        unknown = sum(stack.unknown for stack in stacks)
        fit = fit_to(total, estimated, unknown, prompt)
        rates = _rates(usage, price)
        start = self._charge_whole(NOT_IN_FILE, report.number, 0, fit.offset, rates)
        start = self._charge_whole(FRAMING, report.number, start, fitted_size(fit, prompt.overhead, 0), rates)
        for stack in stacks:
            stack.count_send(fit)
            for rate in rates:
                if rate.end > start:
                    stack.charge(rate.end - start, rate.usd_per_token, fit)
            start += fitted_size(fit, stack.tokens, stack.unknown)
        self._charge_whole(SERVER_TURNS, report.number, total, usage.total - total, rates)

    def settle(self) -> None:
        for stack in (*self._heads.values(), *self._conversations.values()):
            stack.cut_to(0)

    def _stacks(self, prompt: Prompt, report: Report) -> list[ItemStack]:
        stacks = []
        for field, items_of in (("tools", tool_items), ("system", system_items)):
            key = (field, prompt.request.fields.get(field), prompt.tokenizer)
            if key not in self._heads:
                self._heads[key] = ItemStack(self._charges)
                self._heads[key].push(items_of(prompt), report.number)
            stacks.append(self._heads[key])
        if report.conversation not in self._conversations:
            self._conversations[report.conversation] = _MessageStack(self._charges)
        messages = self._conversations[report.conversation]
        messages.follow(prompt, report.number, self._thinking_sizes)
        return [stack for stack in (*stacks, messages) if stack]

    def _charge_whole(self, item: Item, number: int, start: float, tokens: float, rates: list[_Rate]) -> float:
        """Charges an item that is in no stack, and returns where it ends."""
        end = start + tokens
        if tokens > 0:
            usd = sum(rate.usd_per_token * (min(end, rate.end) - start) for rate in rates if rate.end > start)
            self._charges.of(item, number).add(tokens, usd)
        return end
