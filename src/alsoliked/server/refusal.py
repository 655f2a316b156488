"""Saying no to a request."""


class Refusal(Exception):
    """Becomes a reply with this status and the body `{"error": ..., "field": ...}`."""

    def __init__(self, status: int, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.status, self.field = status, field
