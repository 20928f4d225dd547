"""See what the model sees in a Messages API request. The names in `__all__` are the whole public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inspector.public.requests import check, render
    from inspector.public.traffic import analyse, recording

__all__ = ["analyse", "check", "recording", "render"]

_MODULES = {"analyse": "traffic", "check": "requests", "recording": "traffic", "render": "requests"}


def __getattr__(name: str) -> object:
    """Imports on first use, so that each command loads only what it needs."""
    if name not in _MODULES:
        raise AttributeError(f"module 'inspector' has no attribute {name!r}")
    return getattr(import_module(f"inspector.public.{_MODULES[name]}"), name)
