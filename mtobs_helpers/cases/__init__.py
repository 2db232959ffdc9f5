"""Decide which images of a user's study are held out and resampled together."""

from .settling import Cases, settle_cases
from .sketching import sketch

__all__ = ["Cases", "settle_cases", "sketch"]
