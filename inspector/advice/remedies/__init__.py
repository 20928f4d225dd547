"""The remedies, one module each."""

from inspector.advice.remedies import (
    append_system,
    breakpoints,
    message_effort,
    move_volatile,
    stable_order,
    tool_changes,
    trim_in_batches,
    ttl,
    turn_scoped,
    warm_first,
)

# In the order in which they combine: what the requests hold, then where it is cached, then when they are sent.
REMEDIES = (
    stable_order.REMEDY,
    turn_scoped.REMEDY,
    trim_in_batches.REMEDY,
    message_effort.REMEDY,
    tool_changes.REMEDY,
    append_system.REMEDY,
    move_volatile.REMEDY,
    ttl.REMEDY,
    breakpoints.REMEDY,
    warm_first.REMEDY,
)
