"""Stands in for the package of rknn-toolkit-lite2."""
