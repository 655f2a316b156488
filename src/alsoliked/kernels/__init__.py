"""Numba over plain arrays. Nothing here knows of ids, files or settings."""
