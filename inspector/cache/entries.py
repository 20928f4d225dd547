"""The entries of the simulated prompt cache, and when each can be read."""

from msgspec import Struct

from inspector.api.exchange import Exchange

LIFETIMES = {"5m": 300, "1h": 3600}  # seconds


class CacheEntry(Struct, frozen=True, eq=False):
    """One cached prefix. Entries that each extend the one before form a branch, so that one note can renew them all."""

    key: int
    ttl: str
    writer: int  # the number of the request
    written: float | None  # None where the log has no times
    readable: float | None  # when the response that wrote it began
    branch: int  # the key of the branch's first entry
    rank: int  # its place on the branch
    trunk: "CacheEntry | None"  # the entry that the branch leaves from

    def is_pending(self, now: float | None) -> bool:
        return now is not None and self.readable is not None and now < self.readable


class Use(Struct, frozen=True):
    """A request that read or wrote an entry."""

    number: int
    time: float | None


def readable_at(exchange: Exchange) -> float | None:
    """When what a request writes can be read, which is once its response has begun."""
    start = exchange.started
    if start is None:
        return None
    wait_ms = exchange.first_byte_ms
    if not wait_ms and exchange.request.get("stream") is not True:
        wait_ms = exchange.duration_ms
    return start + (wait_ms or 0) / 1000


class CacheStore:
    def __init__(self) -> None:
        self._entries: dict[int, CacheEntry] = {}
        self._reads: dict[CacheEntry, Use] = {}
        self._branch_reads: dict[int, tuple[int, Use]] = {}  # the latest on each branch, with the rank that it reached
        self._tips: dict[int, CacheEntry] = {}

    def get(self, key: int) -> CacheEntry | None:
        """The entry with a key, whether or not it can be read."""
        return self._entries.get(key)

    def last_use(self, entry: CacheEntry) -> Use:
        """The request that last wrote or renewed an entry. Reading a prefix also renews the shorter ones along it."""
        latest = self._reads.get(entry) or Use(entry.writer, entry.written)
        rank, read = self._branch_reads.get(entry.branch, (-1, latest))
        if rank >= entry.rank and read.number > latest.number:
            return read
        return latest

    def age(self, entry: CacheEntry, now: float | None) -> float:
        """Seconds since the start of the request that last used it."""
        used = self.last_use(entry).time
        if now is None or used is None:
            return 0
        return now - used

    def is_expired(self, entry: CacheEntry, now: float | None) -> bool:
        return self.age(entry, now) > LIFETIMES[entry.ttl]

    def read(self, entry: CacheEntry, use: Use) -> None:
        # A log lists calls as they end, so this one may have started before the last that is noted.
        if use.time is None or self.age(entry, use.time) < 0:
            return
        along: CacheEntry | None = entry
        while along:
            self._reads[along] = use
            self._branch_reads[along.branch] = (along.rank, use)
            along = along.trunk

    def write(self, key: int, ttl: str, use: Use, readable: float | None, shorter: CacheEntry | None) -> CacheEntry:
        """Stores an entry and returns it. `shorter` is the entry before it on its prefix."""
        rival = self._entries.get(key)
        if rival and not self.is_expired(rival, use.time) and rival.readable is not None and readable is not None:
            readable = min(readable, rival.readable)
        extended = shorter if shorter and self._tips[shorter.branch] is shorter else None
        entry = CacheEntry(
            key=key,
            ttl=ttl,
            writer=use.number,
            written=use.time,
            readable=readable,
            branch=extended.branch if extended else key,
            rank=extended.rank + 1 if extended else 0,
            trunk=extended.trunk if extended else shorter,
        )
        self._entries[key] = entry
        self._tips[entry.branch] = entry
        return entry
