"""Outcrop, an open runtime for .rknn models."""

from outcrop._library import Error

__all__ = ["Error"]
