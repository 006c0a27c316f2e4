"""`stat --json`, and --fail-above in `stat` and `diff`: a gate must never pass by accident."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, ROOT, baretrace, record, run, slow, workload
from synthetic import COUNTER, FIRST_THREAD, MS, Synthetic

PAST_LIMIT, FAILED = 123, 125
TURNS = 10_000
EVENTS = ("-e", "instructions:u,branches:u")


def loop(turns=TURNS):
    return workload("../vpmu/known_loop.S", "-nostdlib", "-static", f"-DTURNS={turns}")


def instructions(turns=TURNS):
    return 6 * turns + 8


def stat(*flags, command=None, machine="intel", **options):
    return baretrace("stat", "--machine", machine, *flags, "--", *(command or [loop()]), **options)


def gate(*limits, flags=EVENTS, **options):
    words = [f"--fail-above={limit}" for limit in limits]
    return stat(*flags, "--baseline", "base.json", *words, **options).stderr


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("baseline") / "base.json"
    stat(*EVENTS, "--json", "-o", path)
    return path.read_text()


@pytest.fixture
def baseline(saved):
    """The counts of loop(), which are also in base.json."""
    Path("base.json").write_text(saved)
    return json.loads(saved)


def save(baseline):
    Path("base.json").write_text(json.dumps(baseline))


def test_json_has_each_count_and_where_it_came_from(baseline):
    assert [(each["event"], each["count"], each["modelled"]) for each in baseline["events"]] == [
        ("instructions:u", instructions(), False), ("branches:u", TURNS + 1, False)]
    assert (baseline["machine"], baseline["pmu"]) == ("intel:skylake", "emulated")
    assert (baseline["exit_status"], baseline["flaw"], baseline["regions"]) == (0, None, [])


def test_json_has_repeats_parts_and_top_down():
    result = json.loads(stat("--json", "-r2", "--per-thread", "--topdown", "-e",
                             "instructions:u,cycles:u", "-o-").stdout)
    counted, modelled = result["events"]
    assert (result["runs"], counted["count"], counted["standard_error"]) == (2, instructions(), 0)
    assert modelled["modelled"] and result["parts"][0]["events"][0] == counted
    assert sum(result["topdown"][0]["percent"].values()) == pytest.approx(100, abs=0.1)


@pytest.mark.parametrize("turns, status, said", [
    (10_090, 0, "+0.900%  instructions:u: 60,008 -> 60,548, within the limit of 1%"),
    (10_110, PAST_LIMIT, "+1.100%  instructions:u: 60,008 -> 60,668, PAST the limit of 1%")])
def test_stat_tells_09_from_11_percent(baseline, turns, status, said):
    assert said in gate("1%", command=[loop(turns)], status=status)


def test_a_limit_for_an_event_replaces_the_general_one_and_may_be_reached(baseline):
    baseline["events"][0]["count"] = instructions() / 2
    save(baseline)
    said = gate("0", "instructions=100")
    assert re.search(r"\+100.000%  instructions:u: .* within the limit of 100%", said)
    assert re.search(r"\+0.000%  branches:u: .* within the limit of 0%", said)


@pytest.mark.parametrize("encode", [
    lambda text: ("baretrace: a note\n" + text).replace("\n", "\r\n").encode("utf-16"),
    lambda text: json.dumps(json.loads(text), sort_keys=True, indent="\t").encode("utf-8-sig"),
    slow(lambda text: ("\ufeff" + text).encode("utf-16-be")),
    slow(lambda text: run("jq", "-S", ".", input=text.encode()).stdout)])
def test_a_baseline_is_read_as_people_save_it(saved, encode):
    said = stat(*EVENTS, "--baseline", "/dev/stdin", "--fail-above", 0, input=encode(saved)).stderr
    assert "60,008 -> 60,008, within" in said


@pytest.mark.parametrize("spoil, said", [
    (lambda text: "", "holds no counts"),
    (lambda text: "baretrace: the machine did not start\n", "holds no counts"),
    (lambda text: text[:-20], "not one JSON value"),
    (lambda text: text + text, "not one JSON value"),
    (lambda text: text + "\0{", "not one JSON value"),
    (lambda text: "[]", '"events" is missing'),
    (lambda text: text.replace("60008", '"60008"'), '"count" is missing or wrong'),
    (lambda text: text.replace("60008", "1e999"), '"count" is missing or wrong'),
    (lambda text: text.replace("60008", "-1"), '"count" is missing or wrong'),
    (lambda text: text.replace('"machine"', '"x"'), '"machine" is missing'),
    (lambda text: text.replace('"exit_status": 0', '"exit_status": 1'), "a run that failed")])
def test_a_bad_baseline_is_refused_before_the_run(saved, spoil, said):
    Path("base.json").write_text(spoil(saved))
    assert said in gate(1, command=["no-such-program"], status=FAILED)


@pytest.mark.parametrize("words, said", [
    ("--fail-above 1", "add --baseline"),
    ("--baseline absent --fail-above 1", "cannot read the baseline absent"),
    ("--baseline base.json --fail-above 1 --json -o ./base.json", "would replace the baseline"),
    ("--baseline base.json --fail-above instrctions=1", "did you mean instructions"),
    ("--baseline base.json --fail-above 1 --topdown", "no event to hold"),
    ("--json -x,", "choose one"),
    *((f"--baseline base.json --fail-above={limit}", "give a percentage")
      for limit in ("", "%", "nan", "inf", "-1", "1,5", "0x1", "1%%", "=1", "cycles", "cycles="))])
def test_a_gate_that_could_not_work_is_refused(baseline, words, said):
    assert said in stat(*words.split(), status=FAILED).stderr
    assert json.loads(Path("base.json").read_text()) == baseline


def test_an_event_that_is_missing_or_counted_nothing_is_an_error(baseline):
    first, second = baseline["events"]
    baseline["events"] = [first | {"count": 0}, second | {"count": None, "state": "not supported"},
                          first | {"event": "cycles:u"}, first | {"event": "cpu-migrations"}]
    save(baseline)
    said = gate(1, flags=(*EVENTS, "-e", "page-faults,cpu-migrations"), status=FAILED)
    assert dict(re.findall(r"(\S+) cannot be held to its limit: (.*)", said)) == {
        "instructions:u": "in base.json, it counted nothing",
        "branches:u": "in base.json, it is not supported",
        "page-faults": "in base.json, it is missing",
        "cpu-migrations": "in this run, it counted nothing",
        "cycles:u": "in this run, it is missing"}


@pytest.mark.parametrize("flags, said", [
    (["--machine", "amd"], "machine: base.json had intel:skylake, and this run had amd"),
    slow(["--deterministic", "--clear-env"], "this run had --clear-env --deterministic"),
    slow(["--cpus", "2"], "cpus: base.json had 1, and this run had 2"),
    (["--start-disabled"], "settings: base.json had none, and this run had --start-disabled")])
def test_a_baseline_from_other_conditions_is_an_error(baseline, flags, said):
    assert said in gate(1, flags=(*EVENTS, *flags), status=FAILED)


@pytest.mark.parametrize("script, status, said", [
    ("exit 123", FAILED, "exited with status 123"),
    ("sh -c 'kill -SEGV $$'; exit 0", FAILED, "was killed by SIGSEGV"),
    slow("exit 3", 3, "exited with status 3"),
    slow("sleep 100", 124, "timed out")])
def test_a_failed_program_neither_passes_nor_makes_a_baseline(baseline, script, status, said):
    timeout = ("--timeout", 2) if status == 124 else ()
    told = gate(10**6, flags=(*EVENTS, *timeout, "--json", "-o", "new.json"),
                command=["sh", "-c", script], status=status)
    assert re.search(f"this run cannot be compared: .*{said}", told) and "within" not in told
    shutil.copy("new.json", "base.json")
    assert said in gate(1, status=FAILED)


def test_regions_are_held_to_the_limits():
    program = workload("known_counts.S", "-nostdlib", "-static", "-DTURNS=8")
    flags = "-e", "instructions:u", "--region", "leaf", "--region", "loops"
    baseline = json.loads(stat(*flags, "--json", "-o-", command=[program]).stdout)
    leaf, loops = sorted(baseline["regions"], key=lambda region: region["name"])
    assert (leaf["calls"], leaf["events"][0]["count"]) == (2, 2 * 3)
    leaf["calls"] = 3
    save(baseline)
    said = gate(1, flags=flags, command=[program], status=PAST_LIMIT)
    assert "in leaf: 6 -> 6, within" in said and "in leaf, for each call: 2 -> 3, PAST" in said
    leaf["calls"], loops["name"] = 0, "gone"
    save(baseline)
    said = gate(1, flags=flags, command=[program], status=FAILED)
    assert dict(re.findall(r"in (\S+) cannot be held to its limit: (.*)", said)) == {
        "leaf": "in base.json, the function was never called",
        "loops": "in base.json, it is missing", "gone": "in this run, it is missing"}


@pytest.mark.full
def test_of_the_default_events_only_counters_are_held_to_a_general_limit():
    stat("--json", "-o", "base.json")
    said = gate(1000, flags=())
    assert re.search("task-clock.*no limit", said) and re.search("instructions: .*within", said)


@pytest.mark.parametrize("capture", ["--exact", slow("--pt")])
def test_diff_tells_09_from_11_percent(capture):
    for turns in (TURNS, 10_090, 10_110):
        record(loop(turns), flags=(capture, "--machine", "intel", "-o", turns))
    table = baretrace("diff", "--fail-above", 1, TURNS, 10_090).stdout.decode()
    assert re.match(r"Total +\+0\.900%: 60,008 -> 60,548 instructions\n", table)
    assert re.search(r"\+0\.90% +\+540 +60,000 +60,540 +turn", table)
    failed = baretrace("diff", "--fail-above", "instructions=1%", "--markdown", TURNS, 10_110,
                       status=PAST_LIMIT)
    assert failed.stdout.startswith(b"**Past the limit:** `+1.100%: 60,008 -> 60,668 instructions`")
    assert "+1.100%  instructions:u from turn" in failed.stderr


@pytest.mark.parametrize("turns, status, verdict", [
    (10_110, PAST_LIMIT, "**Past the limit"), slow(10_090, 0, "**Within the limit")])
def test_the_example_workflow(tmp_path, turns, status, verdict):
    text = (ROOT / "examples/performance-gate.yaml").read_text()
    install, *steps = re.findall(r"run: \|\n((?: {10}.*\n)+)", text)
    variables = dict(re.findall(r"(?m)^ {6}([A-Z]+): (.*)", text)) | {
        "PATH": f"{BUILD}:{os.environ['PATH']}", "XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"],
        "RUNNER_TEMP": str(tmp_path), "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    options = dict(cwd="project", env=variables)
    run("git", "init", "project")
    shutil.copy(ROOT / "tests/vpmu/known_loop.S", "project/app.S")
    for each in (TURNS, turns):
        Path("project/Makefile").write_text(f"CPPFLAGS = -nostdlib -static -DTURNS={each}\napp:\n")
        run("git", "add", ".", **options)
        run("git", "-c", "user.name=a", "-c", "user.email=a@b", "commit", "-mchange", **options)
    variables["GITHUB_SHA"] = run("git", "rev-parse", "HEAD", **options).stdout.decode().strip()
    assert [run("sh", "-ec", step, status=None, **options).returncode
            for step in steps] == [0, 0, status]
    assert Path("summary").read_text().startswith(verdict)


def sampled(path, counts, pmu=0, program=None, **ending):
    """A trace of instructions:u, every 1,000, in functions of three_paths.c."""
    trace = Synthetic()
    trace.event(0, COUNTER, "instructions:u")
    file = trace.map(program or workload("three_paths.c"))
    for name, count in counts.items():
        trace.sample([file["main"], file[name]], count, period=1000)
    return trace.finish(**ending).write(path, pmu=pmu)


def test_diff_hides_what_did_not_move_and_marks_noise():
    sampled("old", {"sixty": 400, "thirty": 400, "ten": 200})
    sampled("new", {"sixty": 600, "thirty": 410, "ten": 200})
    table = baretrace("diff", "--absolute", "old", "new").stdout.decode()
    assert re.match(r"Total +\+21\.000%: 1,000,000 -> 1,210,000 instructions:u, by samples", table)
    assert re.findall(r"(?m)^ *(\S+) .* (sixty|thirty|ten)(.*)$", table) == [
        ("+20.00%", "sixty", ""), ("+1.00%", "thirty", " (noise)")]
    assert b" ten" in baretrace("diff", "--all", "old", "new").stdout
    result = json.loads(baretrace("diff", "--json", "--absolute", "--fail-above=20.9", "old", "new",
                                  status=PAST_LIMIT).stdout)
    assert result["total"] == {"old": 10**6, "new": 1_210_000, "change": 21, "within_noise": False}
    assert [row["within_noise"] for row in result["rows"]] == [False, True, True]


@pytest.mark.parametrize("change, flags, said", [
    ({"lost": 1}, [], "in new, samples were lost"),
    ({"pmu": 2}, [], "pmu: old had none, and new had hardware"),
    ({"ending": (0, 1, FIRST_THREAD, 0, 0, b"", "")}, [], "exited with status 1"),
    ({"counts": {}}, [], "in new, it counted nothing"),
    ({"counts": {"ten": 50}}, [], "one sample is more than 1% of it"),
    ({}, ["-S", "thirty"], "it counted nothing"),
    ({}, ["--fail-above", "cycles=1"], "names cycles, and new has instructions:u")])
def test_diff_passes_nothing_that_it_cannot_judge(change, flags, said):
    sampled("old", {"ten": 50 if change.get("counts") else 200})
    sampled("new", **{"counts": {"ten": 200}} | change)
    result = baretrace("diff", "--markdown", "--fail-above=1", *flags, "old", "new", status=FAILED)
    assert said in result.stderr and said in result.stdout.decode()
    assert result.stdout.startswith(b"**Cannot be judged")


def test_diff_passes_neither_a_cut_trace_nor_another_event():
    content = Path(sampled("old", {"ten": 200})).read_bytes()
    Path("new").write_bytes(content[:-100])
    assert "the end of the run is missing" in baretrace(
        "diff", "--fail-above=1", "old", "new", status=FAILED).stderr
    timed = Synthetic()
    timed.sample(timed.map(workload("three_paths.c")).stack("main ten"), 200, period=MS)
    timed.finish().write("new")
    assert "in new, it is missing" in baretrace(
        "diff", "--fail-above=1", "old", "new", status=FAILED).stderr


def test_names_stay_text_in_markdown():
    name = "``#1|<img>\\|[a](b)`"
    run("objcopy", "--strip-debug", f"--redefine-sym=ten={name}", workload("three_paths.c"), "odd")
    sampled("old", {name: 1}, program="odd")
    sampled("new", {name: 2}, program="odd")
    comment = baretrace("diff", "--markdown", "old", "new").stdout.decode()
    assert comment.endswith("| +1 | 1 | 2 | ``` ``#1\\|<img>\\\\x7c[a](b)` ``` |\n")
