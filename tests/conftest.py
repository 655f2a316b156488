import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

pytest_plugins = ["tests.servers"]

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def examples():
    """The folder of small files whose answers are known."""
    return ROOT / "tests" / "examples"


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which is not part of the project."""
    folder = Path(os.environ.get("ALSOLIKED_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no public data in {folder}; set ALSOLIKED_DATA")
    return folder
