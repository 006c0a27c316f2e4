"""report, script and diff, on traces whose every sample is known."""

import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from harness import BARETRACE, baretrace, folded, info, workload
from synthetic import COUNTER, MS, PROBE, Synthetic


def known_run(sixty=60, path="baretrace.data"):
    """60, 30 and 10 samples in three paths; the last is on another thread and CPU."""
    trace = Synthetic()
    program = trace.map(workload("three_paths.c"))
    trace.thread(1001, "worker")
    trace.sample(program.stack("main sixty burn"), sixty)
    trace.sample(program.stack("main thirty burn"), 20)
    trace.sample(program.stack("main thirty"), 10)
    trace.sample(program.stack("main detour detour ten burn"), 10, thread=1001, cpu=2)
    trace.finish(filtered=5, lost=7).write(path)


def text(*arguments):
    return baretrace(*arguments).stdout.decode()


def section(*flags):
    return json.loads(text("report", "--json", *flags))["events"][0]


def table(*flags):
    return {row["name"]: (row["self"], row["total"]) for row in section(*flags)["rows"]}


def as_dict(nodes):
    return {node["name"]: (node["total"], as_dict(node["children"])) for node in nodes}


def on_terminal(*arguments, columns=80, **variables):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm", "PAGER": "", **variables}
    with subprocess.Popen([BARETRACE, *arguments], stdout=theirs, env=environment):
        os.close(theirs)
        output = b""
        try:
            while piece := os.read(ours, 65536):
                output += piece
        except OSError:  # the last writer has left
            os.close(ours)
    return output.decode()


def test_self_and_total_count_a_recursive_function_once():
    known_run()
    assert table() == {"burn": (90, 90), "thirty": (10, 30), "main": (0, 100), "sixty": (0, 60),
                       "detour": (0, 10), "ten": (0, 10)}
    assert re.search(r"^ 90\.00% +90\.00% +90 +burn +three_paths$", text("report"), re.M)


def test_every_report_accounts_for_every_sample():
    known_run()
    for command in (["report"], ["report", "--callers"], ["info"], ["diff", "baretrace.data"],
                    ["export", "--format=svg", "-o-"], ["export", "--format=html", "-o-"]):
        assert "112 taken = 100 delivered + 5 filtered + 7 lost" in text(*command)


def test_table_orders_and_limits():
    known_run()
    assert list(table("--children", "--top", "3")) == ["main", "burn", "sixty"]
    assert list(table("--no-children")) == ["burn", "thirty"]
    assert list(table("--percent-limit", "50%")) == ["burn", "main", "sixty"]


def test_callee_tree_starts_at_the_roots_or_at_a_function():
    known_run()
    assert as_dict(section("--callees")["tree"]) == {"main": (100, {
        "sixty": (60, {"burn": (60, {})}),
        "thirty": (30, {"burn": (20, {})}),
        "detour": (10, {"detour": (10, {"ten": (10, {"burn": (10, {})})})})})}
    assert as_dict(section("--callees", "thirty")["tree"]) == {"thirty": (30, {"burn": (20, {})})}
    assert text("report", "--callees", "--percent-limit=15").splitlines()[-5:] == [
        "100.00%             100  main",
        " 60.00%              60  |- sixty",
        " 60.00%   60.00%     60  |  burn",
        " 30.00%   10.00%     30  `- thirty",
        " 20.00%   20.00%     20     burn"]


def test_caller_tree_starts_at_the_leaves_or_at_a_function():
    known_run()
    callers = as_dict(section("--callers")["tree"])
    assert {name: total for name, (total, _) in callers["burn"][1].items()} == {
        "sixty": 60, "thirty": 20, "ten": 10}
    assert callers["thirty"] == (10, {"main": (10, {})})
    assert as_dict(section("--callers=thirty")["tree"]) == {"thirty": (30, {"main": (30, {})})}
    assert section("-g", "callee") == section("--callers") and section("-g", "none") == section()
    assert "did you mean thirty?" in text("report", "--callers=thirti")


@pytest.mark.parametrize("keys, expected", [
    ("thread", {"prog/1000": 90, "worker/1001": 10}),
    ("comm", {"prog": 90, "worker": 10}),
    ("cpu", {"CPU 0": 90, "CPU 2": 10}),
    ("dso", {"three_paths": 100}),
    ("cpu,function", {"CPU 0 burn": 80, "CPU 0 thirty": 10, "CPU 2 burn": 10}),
])
def test_grouping(keys, expected):
    known_run()
    rows = section("--sort", keys, "--no-children")["rows"]
    assert {f"{row.get('group', '')} {row['name']}".strip(): row["self"]
            for row in rows} == expected


@pytest.mark.parametrize("flags, expected", [
    (["--thread", "worker"], 10), (["--tid", "1000,1001"], 100), (["--cpu", "1-3"], 10),
    (["--file", "three_paths"], 100), (["--file", "three_paths.c"], 100), (["-d", "libc.so.6"], 0),
    (["-S", "thirty"], 10), (["--time", "0.0605,"], 40), (["--time", "10.5ms,20.5ms"], 10),
    (["--time", "0%-50%"], 50), (["--time", "85.5ms,", "--cpu", "0"], 5),
])
def test_filters_choose_the_same_samples_everywhere(flags, expected):
    known_run()
    assert section(*flags)["selected"] == expected
    assert len(text("script", "-G", *flags).splitlines()) == expected
    lines = text("export", "--format", "folded", "-o", "-", *flags).splitlines()
    assert sum(int(line.split()[-1]) for line in lines) == expected


@pytest.mark.parametrize("arguments, advice", [
    (["report", "--sort", "thraed"], "did you mean thread?"),
    (["report", "--event", "cpu-clok"], "did you mean cpu-clock?"),
    (["report", "--time", "2,1"], "later than the start"),
    (["report", "--cpu", "x"], "such as 0,2-3"),
    (["report", "--callers", "--top", "3"], "no effect"),
    (["report", "other.data"], "put -i before it"),
    (["script", "-F", "syn"], "did you mean sym?"),
    (["export", "--format", "svg"], "-o OUT"),
    (["export", "-o", "out.txt"], "needs --format"),
    (["export", "--format", "perf", "-o", "baretrace.data"], "is a trace"),
    (["export", "--format", "svg", "-o", "/dev/full"], "make room"),
    (["info", "-i", "absent"], "No such file"),
    (["info", "-i", __file__], "not a baretrace trace"),
])
def test_bad_input_gets_one_line(arguments, advice):
    known_run()
    message = baretrace(*arguments, status=125).stderr
    assert advice in message and message.count("\n") == 1
    assert info()["complete"]


def two_events(pmu):
    trace = Synthetic()
    program = trace.map(workload("three_paths.c"))
    for event, name in enumerate(["cycles:u", "instructions:u"]):
        trace.event(event, COUNTER, name)
    trace.event(2, PROBE, "malloc")
    trace.sample(program.stack("main sixty"), 1, event=0, period=9000)
    trace.sample(program.stack("main ten"), 10, event=0, period=100)
    trace.sample(program.stack("main thirty"), 4, event=1)
    trace.sample(program.stack("main burn"), 50, event=2)
    trace.finish().write(pmu=pmu)


def test_each_event_has_a_section_weighed_by_period_and_probes_have_none():
    two_events(pmu=2)
    events = json.loads(text("report", "--json"))["events"]
    assert [(event["name"], event["samples"]) for event in events] == [
        ("cycles:u", 11), ("instructions:u", 4)]
    assert [(row["name"], row["self_percent"]) for row in events[0]["rows"][:2]] == [
        ("sixty", 90), ("ten", 10)]
    assert table("-e", "instructions")["thirty"] == (4, 4)
    assert info()["samples"] == 15 and "burn" not in text("script")


@pytest.mark.parametrize("command", [
    ["report"], ["script"], ["diff", "baretrace.data"], ["diff", "-o-", "baretrace.data"],
    *(["export", "-o-", "--format", name] for name in ("folded", "svg", "perfetto", "perf"))])
def test_only_the_virtual_pmus_estimates_are_labelled_as_modelled(command):
    def says_modelled(event):
        result = baretrace(*command, "--event", event)
        return b"modelled" in result.stdout or "modelled" in result.stderr

    two_events(pmu=1)
    assert says_modelled("cycles") and not says_modelled("instructions")
    two_events(pmu=2)
    assert not says_modelled("cycles")


def test_script_merges_cpus_by_time_and_names_threads_as_they_were():
    trace = Synthetic()
    program = trace.map(workload("three_paths.c"))
    trace.thread(1000, "renamed", time=50 * MS, renamed=True)
    for cpu in range(3):
        for time in range(1 + cpu, 100, 3):
            trace.sample(program.stack("main burn"), cpu=cpu, time=time * MS + 500)
    trace.finish().write()
    lines = [line.split() for line in text("script", "-G", "-F", "comm,time").splitlines()]
    assert lines == [["prog" if ms < 50 else "renamed", f"0.{ms:03}000:"] for ms in range(1, 100)]


def test_a_terminal_gets_colour_and_lines_that_fit():
    trace = Synthetic(command=b"prog\0" + b"a-long-argument\0" * 20)
    program = trace.map(workload("exceptions.cpp", "-O0", "-pthread", compiler="g++"))
    for name in (name for name in program.symbols if name.startswith("_ZNSt")):
        trace.sample(program.stack(f"main {name}"))
    trace.finish().write()
    assert max(map(len, text("report").splitlines())) > 100 and "\x1b" not in text("report")
    for command in (["report"], ["report", "--callers"], ["report", "-s", "thread,line"], ["info"],
                    ["diff", "--all", "baretrace.data"]):
        assert "\x1b[" in on_terminal(*command)
        plain = on_terminal(*command, columns=64, NO_COLOR="1")
        assert "\x1b" not in plain and max(map(len, plain.splitlines())) <= 64
    rows = on_terminal("report", columns=120, NO_COLOR="1").splitlines()[-20:]
    assert len({row.rindex("exceptions") for row in rows}) == 1


def test_only_a_terminal_gets_the_pager():
    known_run()
    assert "paged Command" in on_terminal("report", PAGER="sed 's/^/paged /'", NO_COLOR="1")
    assert "paged" not in on_terminal("report", "--stdio", PAGER="sed 's/^/paged /'")
    assert b"paged" not in baretrace("report", env={"PAGER": "echo paged", "TERM": "xterm"}).stdout


def test_diff_compares_shares_or_time():
    known_run(sixty=60, path="old")
    known_run(sixty=10, path="new")

    def changes(*flags):
        rows = json.loads(text("diff", "--json", "old", "new", *flags))["rows"]
        return {row["name"]: round(row["change"]) for row in rows}

    assert changes() == {"burn": -10, "thirty": 10}
    assert changes("--children")["sixty"] == 20 - 60
    assert changes("--absolute") == {"burn": -50, "thirty": 0}
    assert re.search(r"-10\.00% +90\.00% +80\.00% +90 +40 +burn", text("diff", "old", "new"))


def frames_of_svg(svg):
    """Each frame's rectangle, by its name."""
    groups = ElementTree.fromstring(svg).find("*[@id='frames']")
    return {title.text.rsplit(" (", 1)[0]: rect.attrib for title, rect, _ in groups}


def test_diff_flame_graph_is_red_for_growth_and_blue_for_what_is_gone():
    known_run(sixty=60, path="old")
    known_run(sixty=0, path="new")
    frames = frames_of_svg(text("diff", "--svg", "-", "old", "new"))
    redness = {name: int(rect["fill"][1:3], 16) - int(rect["fill"][5:], 16)
               for name, rect in frames.items()}
    assert redness["thirty"] > 50 and redness["sixty"] < -50 and abs(redness["main"]) < 10


def test_flame_graph_widths_are_shares():
    known_run()
    baretrace("export", "-o", "flame.svg")
    frames = frames_of_svg(Path("flame.svg").read_text())
    for name, share in (("main", 1), ("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1)):
        assert float(frames[name]["width"]) == pytest.approx(share * float(frames["all"]["width"]))
    assert folded()[("main", "thirty")] == 10
