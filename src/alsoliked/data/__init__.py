"""Ids, events, preferences and the catalogue."""
