"""Globs, near names, folded recursion and short names, on traces whose every sample is known."""

import json
import re

from harness import baretrace, folded, run, workload
from synthetic import Synthetic
from test_report import as_dict, known_run, section, table, text


def test_symbols_and_callers_take_globs():
    known_run()
    assert section("-S", "th*")["selected"] == 10
    assert section("-S", "bur?,[st]hirty")["selected"] == 100
    assert set(as_dict(section("--callers=*ty")["tree"])) == {"sixty", "thirty"}
    assert len(re.findall("cpu-clock", text("script", "-S", "*irt*"))) == 10


def test_a_name_that_fits_nothing_gets_near_ones():
    known_run()
    for command in (["report"], ["script"], ["export", "-f", "folded", "-o", "-"],
                    ["diff", "baretrace.data"]):
        said = baretrace(*command, "-S", "burn,thirti").stderr
        assert said.count("did you mean") == 1 and "did you mean thirty?" in said
    assert "did you mean detour?" in text("report", "--callers=*detuor*")


def test_trees_fold_recursion_and_json_does_when_asked():
    trace = Synthetic()
    program = trace.map(workload("three_paths.c"))
    for depth in range(1, 11):
        trace.sample(program.stack("main " + "sixty thirty " * depth + "burn"))
    trace.finish().write()
    once = {"main": (10, {"sixty": (10, {"thirty": (10, {"burn": (10, {})})})})}
    assert as_dict(section("--callees", "--fold-recursion")["tree"]) == once
    assert json.dumps(section("--callees")).count('"burn"') == 10
    assert text("report", "--callees").count("burn") == 1
    assert "(recursive)" in text("report", "--callers=burn")
    assert text("report", "--callees", "--no-fold-recursion").count("burn") == 10


def test_long_names_are_short_in_tables_and_whole_for_scripts():
    mangled = "_ZNSt6vectorIS_IS_I{0}SaI{0}EESaIS1_EESaIS3_EE9push_backERKS3_"
    original = workload("twelve_stages.c")
    run("objcopy", "--strip-debug", f"--redefine-sym=stage1={mangled.format('i')}", original, "one")
    whole = run("c++filt", "-p", mangled.format("i")).stdout.decode().strip()
    trace = Synthetic()
    trace.sample(trace.map("one", symbols_from=original).stack("main stage1"))
    trace.finish().write()
    short = re.search(r"std::vector<.*::push_back", text("report")).group()
    assert len(whole) > 100 and len(short) <= 60 and "<...>" in short
    assert whole in text("report", "--full-names") and whole in text("script")
    assert whole in table() and ("main", whole) in folded()
    assert [section("-S", name)["selected"] for name in (short, whole)] == [1, 1]
