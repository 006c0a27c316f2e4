import os
import signal

import pytest

from bare_guest import bare  # noqa: F401 (pytest finds the fixture here)
from harness import BUILD, printed_violations, violations_under
from pt_judge import judge_traces_under

# Saved machine states and other caches stay out of the user's home.
os.environ["XDG_CACHE_HOME"] = str(BUILD / "cache")

# Only a test that starts a server of its own may ask one, and names come from the usual places.
for name in [name for name in os.environ if name.startswith(("DEBUGINFOD_", "BARETRACE_DEBUG"))]:
    del os.environ[name]

# A shell's background job ignores these, and so would every program that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Every test runs in an empty folder of its own."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def pt_decodes_as_with_libipt(tmp_path):
    yield
    judge_traces_under(tmp_path)


@pytest.fixture(autouse=True)
def no_violations(request, tmp_path):
    """No test may have the kernel do what silicon would fault on or ignore."""
    yield
    found = printed_violations + violations_under(tmp_path)
    printed_violations.clear()
    assert not found or request.node.get_closest_marker("violates"), found
