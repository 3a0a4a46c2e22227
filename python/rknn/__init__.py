"""Stands in for the package of rknn-toolkit2, as far as that loads and runs models."""
