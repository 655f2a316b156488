"""Nearest neighbours: of items, of people, and blends of several similarities."""
