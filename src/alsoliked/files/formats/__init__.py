"""Bytes, frames and queries to a table."""
