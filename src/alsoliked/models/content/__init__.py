"""Comparing items by their catalogue entries."""
