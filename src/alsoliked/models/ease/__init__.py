"""EASE, the default model."""
