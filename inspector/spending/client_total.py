"""The client's own figure for what a session cost."""

from inspector.cache.cost import recorded_bill
from inspector.logs.log import Log


def client_total(log: Log) -> float | None:
    """A fork inherits its parent's total, so the replies that it copied are taken off."""
    if log.client.total_usd is None:
        return None
    inherited = (recorded_bill(exchange) for exchange in log.client.copied)
    return max(0, log.client.total_usd - sum(bill.usd for bill in inherited if bill))
