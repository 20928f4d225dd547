"""Charges every item of a prompt without visiting each.

A request repeats the history before it, so charging item by item would take time in the square of a log's length.
Instead a charge is noted once, on the last item that it covers, and passes down when that item leaves the stack.
"""

from bisect import bisect_right
from collections.abc import Hashable, Iterable

from msgspec import Struct

from inspector.prompt.place import Calibration
from inspector.spending.context import fitted_size
from inspector.spending.items import Item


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
