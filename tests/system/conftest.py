import os

import pytest

from bare_guest import bare  # noqa: F401 (pytest finds the fixture here)
from harness import BUILD

# Saved machine states and other caches stay out of the user's home.
os.environ["XDG_CACHE_HOME"] = str(BUILD / "cache")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Every test runs in an empty folder of its own."""
    monkeypatch.chdir(tmp_path)
