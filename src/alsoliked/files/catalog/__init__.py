"""A table to a catalogue."""
