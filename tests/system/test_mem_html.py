"""`mem --html`, in a browser."""

import re
import shutil
from pathlib import Path

from browser import Page
from harness import baretrace, require
from memory import mem, mem_text
from synthetic_ibs import HEAP, STORE, SyntheticIbs, known_accesses
from test_symbols import AS_TEXT, HOSTILE, renamed


def opened():
    baretrace("mem", "--html", "mem.html")
    return Page(require("chromium"), "mem.html")


def texts(page, selector):
    return page.evaluate(f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)")


def samples_drawn(page, thread, kind):
    titles = texts(page, f"#tracks [data-thread='{thread}'] rect.{kind}")
    return sum(int(title.split()[0]) for title in titles)


def test_page_ranks_sorts_and_draws_the_chosen_objects_timeline():
    known_accesses().finish().write(pmu=1)
    with opened() as page:
        assert "modelled" in page.text("#badges") and "used from node 1" in page.text("#verdicts")
        assert texts(page, "#nodes td.number") == ["10", "0", "30", "0"]

        assert page.text("#object-name") == "#2 stage2"  # it has the verdict
        assert [samples_drawn(page, thread, kind) for thread in (1000, 1001)
                for kind in ("load", "remote", "store")] == [8, 0, 2, 30, 30, 0]
        early, late = (page.box(f"[data-thread='{thread}'] .load") for thread in (1000, 1001))
        assert early["x"] < late["x"]
        assert texts(page, "#object-stack td.name") == ["stage2", "main"]

        page.click("#objects tbody tr")
        assert page.text("#object-name") == "#1 stage1" and samples_drawn(page, 1000, "load") == 60

        page.click("#objects th:nth-child(3)")
        assert texts(page, "#objects td.name") == ["stage2", "stage1"]

        assert not page.evaluate("[...document.querySelectorAll('.number')]"
                                 ".some(cell => cell.scrollWidth > cell.clientWidth)")
        assert page.errors == []
        assert [url for url in page.requests if not url.startswith("data:")] == [page.url]


def test_page_of_a_trace_with_no_samples_has_no_error():
    SyntheticIbs().finish().write()
    with opened() as page:
        assert "0 loads and stores" in page.text("#badges") and page.errors == []


def test_hostile_names_stay_text():
    """The text is a function's name, a thread's, an argument, and part of the program's path."""
    original, _ = renamed([HOSTILE])
    raw, path = HOSTILE.encode(errors="surrogateescape"), Path("in " + HOSTILE)
    path.parent.mkdir(parents=True)
    shutil.copy("renamed", path)
    trace = SyntheticIbs(command=b"prog\0" + raw + b"\0", name=raw, program=path,
                         symbols_from=original)
    trace.malloc("stage1", HEAP, 64)
    for thread in [0, 1] * 10:
        trace.access(HEAP + 8 * thread, STORE, thread, function="stage1")
    trace.fetch("stage1", 0)
    trace.finish().pull()

    assert mem()["objects"][0]["name"] == AS_TEXT
    for text in mem_text(), mem_text("--object", 1):
        assert AS_TEXT in text and not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", text)
    with opened() as page:
        for place in ("#verdicts", "#objects", "#object-name", "#tracks", "#object-stack",
                      "#object-code", "#lines", "#thread-list", "#sites", "#functions", "#fetches"):
            assert AS_TEXT in page.text(place)
        assert page.evaluate("document.querySelectorAll('script, img').length") == 2
        assert page.errors == []
