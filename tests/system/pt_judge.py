"""Holds our PT decoder to libipt, on any trace that a test has made (tests/pt/judge.c)."""

import hashlib
from collections import namedtuple

from harness import built_tool, files_to_search, run

PSB = b"\x02\x82" * 8
REFUSED = 125

Verdict = namedtuple("Verdict", "chunks chunks_by_shortcut instructions")

judged = set()


def verdict(trace="baretrace.data"):
    """Fails if the two disagree. None for a file that is no trace that we read."""
    result = run(built_tool("pt_judge"), trace, status=None)
    assert result.returncode in (0, REFUSED), result.stderr[:2000]
    return Verdict(*map(int, result.stdout.split())) if result.stdout else None


def judge_traces_under(folder):
    for file in files_to_search(folder):
        with open(file, "rb") as stream:
            content = stream.read() if stream.read(8) == b"BARETRC\n" else b""
        if PSB in content and (key := hashlib.sha1(content).digest()) not in judged:
            judged.add(key)
            verdict(file)
