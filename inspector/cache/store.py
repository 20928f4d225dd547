"""The former home of these names."""

from inspector.cache.entries import LIFETIMES, start_of
from inspector.cache.forecast import Forecast

__all__ = ["LIFETIMES", "Forecast", "start_of"]
