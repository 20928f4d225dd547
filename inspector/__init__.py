"""See what the model sees in a Messages API request. `check` and `render` are the whole public Python API."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inspector.public import check, render

__all__ = ["check", "render"]


def __getattr__(name: str) -> object:
    """Imports on first use, so that each command loads only what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'inspector' has no attribute {name!r}")
    from inspector import public

    return getattr(public, name)
