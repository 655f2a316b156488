"""Sent when a write has changed something, with the object's model as the sender.

Each has `instance` (the object) and `user` (None for a guest). `rated` adds `rating`, `recorded`
adds `type` and `value`, and `unrecorded` adds `type`.
"""

from django.db.models.signals import ModelSignal

liked, unliked = ModelSignal(), ModelSignal()
disliked, undisliked = ModelSignal(), ModelSignal()
hidden, unhidden = ModelSignal(), ModelSignal()
bookmarked, unbookmarked = ModelSignal(), ModelSignal()
rated, unrated = ModelSignal(), ModelSignal()
recorded, unrecorded = ModelSignal(), ModelSignal()
