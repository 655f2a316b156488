import pytest

from alsoliked.files.formats import opening as sources


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file and return its path."""

    def save(content, name="events.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def small_chunks(monkeypatch):
    """So that a short file crosses many block boundaries."""
    monkeypatch.setattr(sources, "CHUNK_BYTES", 257)
