"""A table to events."""
