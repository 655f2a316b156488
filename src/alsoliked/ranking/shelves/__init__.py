"""Shelves: named questions with their rules."""
