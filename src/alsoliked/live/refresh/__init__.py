"""Keeping the fitted model in step with the events."""
