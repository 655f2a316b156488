"""Measures, and the models that score a history."""
