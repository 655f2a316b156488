"""Precomputed lists in Redis or SQL tables."""
