"""Outcrop, an open runtime for .rknn models."""
