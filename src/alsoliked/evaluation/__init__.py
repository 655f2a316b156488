"""Splits, metrics, the report and tuning."""
