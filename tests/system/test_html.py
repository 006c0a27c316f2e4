"""The HTML report and the SVG flame graph, in a browser."""

import itertools
import json
import re
from pathlib import Path

import pytest

from browser import Page
from harness import baretrace, require, workload
from synthetic import Synthetic
from test_report import known_run
from traced import record_pt, report_rows, scenes

ROW_HEIGHT = 19


def opened(path):
    baretrace("export", "-o", path)
    return Page(require("chromium"), path)


def click_frame(page, across, row):
    page.click("#flame", across, (row + 0.5) * ROW_HEIGHT)
    return page.text("#focus")


def first_row(page):
    return page.evaluate("[...document.querySelector('#rows tr').cells].map(c => c.textContent)")


def test_page_zooms_searches_inverts_and_selects():
    known_run()  # from the left, under main: detour 10%, sixty 60%, thirty 30%
    with opened("page.html") as page:
        assert first_row(page) == ["90.00%", "90.00%", "90", "burn", "three_paths"]
        assert "7 lost" in page.text("#badges") and "4 CPUs" in page.text("#facts")

        assert click_frame(page, 0.8, 2) == "thirty: 30 samples, 30.00%"
        assert click_frame(page, 0.5, 3) == "burn: 20 samples, 20.00%"
        page.click("#unzoom")
        assert click_frame(page, 0.5, 3) == "burn: 60 samples, 60.00%"

        picture = page.evaluate("document.getElementById('flame').toDataURL()")
        for wanted, share in (("TY", 90), ("detour", 10), ("^t", 40), ("(", 0)):
            page.type("#search", wanted)
            assert page.text("#matches") == f"{share}.00% match"
            assert page.evaluate("document.getElementById('flame').toDataURL()") != picture
        page.call("Input.dispatchKeyEvent", type="keyDown", key="Escape")

        page.click("#invert")
        assert click_frame(page, 0.95, 1) == "thirty: 10 samples, 10.00%"
        page.click("#invert")

        page.click("#threads button:last-child")
        assert page.text("#focus").startswith("10 samples")
        page.click("#threads button:last-child")
        page.drag("#timeline", 80.5 / 101, 90.5 / 101)
        assert first_row(page)[:4] == ["100.00%", "100.00%", "10", "thirty"]

        assert page.errors == []
        assert [url for url in page.requests if not url.startswith("data:")] == [page.url]


def test_page_of_a_trace_with_no_samples_has_no_error():
    Synthetic().finish().write()
    with opened("page.html") as page:
        assert page.text("#focus").startswith("0 samples") and page.errors == []


def test_svg_zooms_and_searches():
    known_run()
    sixty = "#frames g:nth-child(7) rect"
    with opened("flame.svg") as page:
        whole = page.box("#frames rect")["width"]
        assert page.box(sixty)["width"] == pytest.approx(0.6 * whole, abs=1)
        page.click(sixty)
        assert page.box(sixty)["width"] == pytest.approx(whole, abs=1)
        page.evaluate("search('burn')")
        assert page.text("#search") == "burn: 90.0%" and page.errors == []


def hundred_thousand_stacks():
    trace = Synthetic()
    program = trace.map(workload("twelve_stages.c"))
    stages = [program[f"stage{number}"] for number in range(1, 11)]
    for path in itertools.product(stages, repeat=5):
        trace.sample([program["main"], *path, *path])
    trace.finish().write()


@pytest.mark.full
def test_page_holds_100000_distinct_stacks():
    hundred_thousand_stacks()
    with opened("page.html") as page:
        assert click_frame(page, 0.155, 3).endswith(": 1,000 samples, 1.00%")
        page.type("#search", "stage3")
        assert page.text("#matches") == f"{100 * (1 - 0.9**5):.2f}% match"
        page.click("#invert")
        assert click_frame(page, 0.155, 2).endswith(": 1,000 samples, 1.00%")
        assert page.errors == []


def test_timeline_of_pt_has_each_instruction_at_its_time():
    record_pt(scenes(), "phases")
    baretrace("export", "-o", "page.html")
    data = json.loads(re.search(r'application/json">(.*?)</script>', Path("page.html").read_text(),
                                re.S)[1])
    cells = data["sources"][0]["cells"]

    for percent in range(10, 100, 10):
        early = sum(count for slot, count in zip(cells[2::5], cells[3::5])
                    if slot < data["slots"] * percent // 100)
        assert early == pytest.approx(
            sum(row["self"] for row in report_rows("--time", f",{percent}%")), rel=0.001)


def test_gaps_in_pt_are_counted_in_every_report():
    record_pt(scenes(), "phases", terms="mode=circular,size=16K")

    assert re.search(rb"Gaps +1;", baretrace("report").stdout)
    assert json.loads(baretrace("report", "--json").stdout)["events"][0]["gaps"] == 1
    assert b"; 1 gap<" in baretrace("export", "--format", "svg", "-o", "-").stdout
    with opened("page.html") as page:
        assert "1 gap" in page.text("#badges") and "none lost" not in page.text("#badges")
