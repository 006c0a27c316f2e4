"""annotate, script -F insn, and the code view of the HTML page."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from browser import Page
from harness import ROOT, WORKLOADS, baretrace, info, record, require, run, workload
from synthetic import Synthetic
from synthetic_ibs import HEAP, LOCAL_LATENCY, REMOTE_LATENCY, STORE, SyntheticIbs
from synthetic_jit import CODE, DUMP, DUMP_HEADER, Runtime, load
from traced import functions, record_pt

TURNS = 10_000
BASE = 0x5555_0000_0000
SOURCE = """\
volatile long sink;
static inline __attribute__((always_inline)) void inner(long n) {
\tsink = n * 77; /* </script><b>\x1b[2J */
}
static inline __attribute__((always_inline)) void outer(long n) {
    inner(n);
    sink = n ^ 99;
}
__attribute__((noinline)) void helper(void) { sink = 5; }
__attribute__((noinline)) void work(long count) {
    for (long n = 0; n < count; n++)
        outer(n);
    helper();
}
int main(int count, char **words) { work(count * 500); return 0; }
"""


def annotated(*flags):
    return json.loads(baretrace("annotate", "--json", *flags).stdout)


def text(*flags):
    return baretrace("annotate", *flags).stdout.decode()


def objdump(program, *flags):
    """The size and the text at each address."""
    listing = run("objdump", "-d", "--insn-width=15", *flags, program).stdout.decode()
    return {int(address, 16): (len(code.split()), words) for address, code, words
            in re.findall(r"^ *(\w+):\t([^\t\n]+)\t(.*)", listing, re.M)}


def known_counts():
    return workload("known_counts.S", "-static", "-nostdlib", f"-DTURNS={TURNS}")


@pytest.fixture(scope="module")
def loop_trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("loops") / "loops.data"
    record(known_counts(), flags=("--machine", "intel", "--pt", "-o", path))
    assert not info(path)["vpmu_violations"]
    return path


def build(*flags, source=SOURCE):
    Path("src").mkdir(exist_ok=True)
    Path("src/prog.c").write_text(source)
    run("gcc", "-O1", "-g", *flags, "src/prog.c", "-o", "prog")
    return objdump("prog", "--disassemble=work")


def sampled_program(*flags):
    """`work` has 30 samples on the product in inner() and 10 on the xor in outer(); `helper` 5."""
    code = build(*flags)
    product, xor = (next(address for address, (_, words) in code.items() if re.match(want, words))
                    for want in (r"mov +%r\w+,.*sink", "xor +.0x63"))
    trace = Synthetic()
    program = trace.map("prog", BASE)
    trace.sample([program["main"], BASE + product], 30)
    trace.sample([program["main"], BASE + xor], 10)
    trace.sample([program["main"], BASE + program.symbols["helper"]], 5, thread=1001)
    trace.finish().pull()
    return code, product, xor


def frames_by_addr2line(program, addresses):
    """For each, from the innermost: the function and its line."""
    output = run("addr2line", "-aife", program, *map(hex, addresses)).stdout.decode()
    return [[(name, int(line)) for name, line in re.findall(r"(\w+)\n\S+:(\d+)", part)]
            for part in re.split(r"^0x\w+\n", output, flags=re.M)[1:]]


def frames_of(instruction):
    calls = instruction.get("inlined", [])
    return list(zip([call["name"] for call in calls] + ["work"],
                    [instruction["line"]] + [call["line"] for call in calls]))


def test_pt_counts_of_an_assembly_loop_equal_the_arithmetic(loop_trace):
    source = (WORKLOADS / "known_counts.S").read_text().splitlines()
    expected = [(number, *eval(f"({found[1]},)", {"TURNS": TURNS}))
                for number, line in enumerate(source, 1)
                if (found := re.search(r"\S +/\* ([\dT].*) \*/", line))]
    found = annotated("-i", loop_trace)["instructions"]

    assert len(expected) == 18
    assert [tuple(each[key] for key in ("line", "count", "taken") if key in each)
            for each in found] == expected
    assert [(each["address"], each["size"]) for each in found] == [
        (address, size) for address, (size, _) in
        objdump(known_counts(), "--disassemble=loops").items()]


def test_listing_has_shares_taken_branches_and_arrows(loop_trace):
    lines = [re.sub(r"   40\w{4}  ", "  ", line).strip()
             for line in text("-i", loop_trace, "--asm").splitlines()]
    first = next(index for index, line in enumerate(lines) if "add %rcx" in line)

    assert [line.split(" 0x")[0] for line in lines[first - 1:first + 3]] == [
        "3.51%   10,000           ,--> mov $0x7, %ecx",
        "24.56%   70,000           |,-> add %rcx, %rax",
        "24.56%   70,000           ||   dec %ecx",
        "24.56%   70,000   85.71%  |`-- jne"]
    assert "known_counts.S" not in "".join(lines)


def test_jump_into_an_instruction_keeps_its_count(loop_trace):
    found = annotated("-i", loop_trace, "leaf")["instructions"]

    assert [(each["text"].split()[0], each["count"]) for each in found] == [
        ("jmp", TURNS / 4), ("lock", 0), ("incl", TURNS / 4), ("ret", TURNS / 4)]


def test_filters_choose_instructions_of_pt_as_in_report(loop_trace):
    for flags in ("-S", "leaf"), ("--thread", "1000"):
        found = annotated("-i", loop_trace, "--top", "9", *flags)["functions"]
        assert {each["name"]: each["count"] for each in found} == {
            name: row["self"] for name, row in functions("-i", loop_trace, *flags).items()
            if row["self"]}


def test_script_disassembles_pt_and_samples(loop_trace):
    lines = baretrace("script", "-i", loop_trace, "-F", "insn").stdout.decode().splitlines()
    assert [line.strip() for line in lines[2:4]] == ["mov $0x8000, %ecx", "rep stosb"]
    assert lines.count("  call *%rdx") == TURNS / 4

    code, _, xor = sampled_program()
    os.remove("prog")
    for flags in ("-F", "insn"), ("-F", "+insn"), ("-G", "-F", "ip,insn"):
        output = baretrace("script", *flags).stdout.decode()
        assert output.replace(" ", "").count(code[xor][1].replace(" ", "")) == 10


def test_samples_land_on_their_instructions_with_addr2lines_frames_after_a_rebuild():
    code, product, xor = sampled_program()
    frames = frames_by_addr2line("prog", code)
    before = text()
    run("gcc", "-O0", "-g", "src/prog.c", "-o", "prog")
    found = annotated()["instructions"]

    assert {each["address"]: each["count"] for each in found} == (
        dict.fromkeys(code, 0) | {product: 30, xor: 10})
    assert list(map(frames_of, found)) == frames and max(map(len, frames)) == 3
    assert {each.get("refers_to") for each in found} == {None, "sink", "helper"}
    assert text() == before
    assert re.search(r"prog.c:12  outer\(n\);\n.* prog.c:6  inner\(n\);  \(inlined outer\)\n"
                     r".* prog.c:3  sink = n \* 77;.*\(inlined inner\)", before)
    assert "\\x1b[2J" in before and "\x1b" not in before


def test_pt_has_inlined_frames_after_a_rebuild():
    code = build("-static", "-nostdlib", "-Wl,-emain", source=SOURCE.replace(
        "work(count * 500);", 'work(500); asm("syscall" :: "a"(60), "D"(0));'))
    frames = frames_by_addr2line("prog", code)
    record_pt("./prog")
    os.remove("prog")

    assert list(map(frames_of, annotated("work")["instructions"])) == frames
    assert max(each["count"] for each in annotated("inner")["instructions"]) == 500


def test_source_alone_charges_a_call_for_what_was_inlined_there():
    sampled_program()
    output = text("--source")

    assert re.search(r"\n +75.00% +75.00% +30 +3 {10}sink = n \* 77;", output)
    assert re.search(r"\n100.00% +12 +outer\(n\);", output)
    assert "%r" not in output


def test_function_is_chosen_by_name_by_glob_or_as_inlined():
    _, product, _ = sampled_program()

    def chosen(*flags):
        return [(each["name"], each["count"]) for each in annotated(*flags)["functions"]]

    assert chosen() == chosen("outer") == [("work", 40)]
    assert chosen("--top", "2") == chosen("*") == [("work", 40), ("helper", 5)]
    assert chosen("--thread", "1001") == chosen("h*") == [("helper", 5)]
    assert chosen("inner") == [("work", 30)] and chosen("main") == [("main", 0)]
    assert {each["line"] for each in annotated("inner")["instructions"]} == {3}
    assert "did you mean helper?" in baretrace("annotate", "helpre", status=125).stderr
    assert "Nothing passes the filters" in text("--thread", "7")


def test_changed_source_is_named_and_never_quoted():
    sampled_program()
    shutil.copytree("src", "old/src")
    Path("src/prog.c").write_text("/* a new line */\n" + SOURCE)

    assert "src/prog.c has changed since the run" in text()
    assert "sink =" not in text() + text("--source") and "prog.c:3" in text()
    assert annotated()["functions"][0]["sources"] == {"src/prog.c": "changed"}
    assert "Note" not in text("--source-dir", "old") and "n * 77" in text("--source-dir", "old")
    shutil.rmtree("src")
    assert "src/prog.c was not found" in text()
    assert b"n * 77" in baretrace("annotate", "-i", "../baretrace.data", cwd="old").stdout


def test_source_edited_between_the_build_and_the_run_is_doubted():
    code = build()
    os.utime("prog", (0, 0))
    trace = Synthetic()
    trace.map("prog", BASE)
    trace.sample([BASE + min(code)])
    trace.finish().pull()

    assert "src/prog.c is newer than" in text()


def test_long_function_shows_its_hottest_part_first_and_counts_what_it_leaves_out():
    body = "".join(f"    sink = {number};\n" for number in range(1000, 1300))
    code = build(source=f"volatile long sink;\nvoid work(void) {{\n{body}}}\nint main() {{}}\n")
    trace = Synthetic()
    trace.map("prog", BASE)
    for index, count in (20, 29), (250, 70), (120, 1):
        trace.sample([BASE + list(code)[index]], count)
    trace.finish().pull()
    output = text("--asm")

    assert re.findall(r"Part (\d) of 2: (\S+)", output) == [("1", "70.00%"), ("2", "29.00%")]
    assert f"{len(code) - output.count('movq')} other instructions: 1.00%" in output
    assert text("--asm", "--all").count("movq") == 300
    assert re.findall(r"sink = (\d+)", text())[:3] == ["1250", "1020", "1120"]


def test_code_without_symbols_or_lines_is_listed_as_far_as_it_is_known():
    code = build("-fno-asynchronous-unwind-tables")
    shutil.copy("prog", "whole")
    run("strip", "prog")
    trace = Synthetic()
    trace.map("prog", BASE, symbols_from="whole")
    for address in list(code)[3:5]:
        trace.sample([BASE + address])
    trace.finish().pull()
    os.remove("prog")

    assert [(each["address"], each["size"], each["line"]) for each in annotated()["instructions"]
            ] == [(address, code[address][0], None) for address in list(code)[3:5]]
    assert "has no source lines" in text("--source")


def test_ibs_gives_each_load_its_latency_and_data_sources():
    trace = SyntheticIbs()
    trace.access(HEAP, thread=1, home=0, count=30)
    trace.access(HEAP, home=0, count=10)
    trace.access(HEAP, count=60)
    trace.access(HEAP, STORE, count=7)
    trace.finish().write(pmu=1)
    [load] = [each for each in annotated()["instructions"] if each["count"]]
    cycles = 30 * REMOTE_LATENCY + 10 * LOCAL_LATENCY

    assert [load[key] for key in ("count", "loads", "misses", "latency")] == [107, 100, 40, cycles]
    assert load["data_sources"] == {"l1": 60, "remote_dram": 30, "local_dram": 10}
    assert re.search(rf" 107 +100 +{cycles // 40} .*\[L1 60%, remote DRAM 30%, local DRAM 10%\]",
                     text())
    assert "data sources are modelled" in text()


def test_generated_code_is_listed_once_for_each_time_that_it_was_compiled():
    trace = Runtime()
    trace.tell(DUMP_HEADER, DUMP)
    for index, count in enumerate((3, 4)):
        trace.tell(load(trace.now, "twice", index=index), DUMP)
        trace.run(count)
    trace.name("mapped", 0x100)
    trace.run(2, 0x100)
    trace.finish().write()

    assert re.findall(r"(\d*) +700000(0\w)  nop", text()) == [
        (count if offset == 1 else "", f"{offset:02x}") for count in "34" for offset in range(16)]
    assert [(each["address"], each["count"]) for each in annotated("mapped")["instructions"]] == [
        (CODE + 0x101, 2)]
    assert "a perf map has no code" in text("mapped")


@pytest.mark.full
def test_lines_of_python_split_as_their_work_does():
    Path("split.py").write_text("def split():\n    sum(range(300_000))\n    sum(range(900_000))\n"
                                "split()\n")
    record("/usr/bin/python3", "-S", "split.py",
           flags=("--machine", "intel", "-e", "instructions:u", "-c", "200003"))
    counts = {each["line"]: each["count"] for each in annotated("split")["instructions"]}

    assert counts[3] / counts[2] == pytest.approx(3, rel=0.1)
    assert re.search(rf"{counts[3]} +3 +sum\(range\(900_000", text("--source"))
    assert annotated()["instructions"][0]["text"]
    assert b"900_000" not in baretrace("export", "--format", "html", "-o", "-").stdout


@pytest.mark.full
def test_an_extension_is_charged_at_its_calls_for_the_interpreter_that_is_hidden():
    record("/usr/bin/python3", "-S", "-c", "import json; json.loads(str([*range(100000)]))",
           flags=("--machine", "intel", "-e", "instructions:u", "-c", "100003"))
    [extension] = Path("/usr/lib/python3.11/lib-dynload").glob("_json.*.so")
    listed = annotated("--no-native", "--file", extension.name)["instructions"]
    hottest = max(listed, key=lambda each: each["count"])

    assert hottest["text"].startswith("call")
    assert objdump(extension)[hottest["address"]][1].startswith("call")


def test_trace_of_format_1_gives_its_counts_and_says_what_it_lacks():
    trace = ROOT / "tests/format1/trace.data"
    row = json.loads(baretrace("report", "--json", "-i", trace).stdout)["events"][0]["rows"][0]
    found = annotated("-i", trace)

    assert sum(each["count"] for each in found["instructions"]) == row["self"]
    assert all(each["line"] and each["text"] is None for each in found["instructions"])
    assert "a baretrace that kept no code" in text("-i", trace)


@pytest.mark.full
def test_all_of_libc_has_objdumps_lengths():
    record_pt("true")
    found = annotated("--all", "--file", "libc.so.6", "*")
    ours = {each["address"]: each["size"] for each in found["instructions"]}
    theirs = objdump(found["functions"][0]["file"])
    print(f"{len(ours)} of {len(theirs)} instructions")

    assert ours == {address: theirs[address][0] for address in ours}
    left_out = [words for address, (_, words) in theirs.items() if address not in ours]
    assert all(re.search("nop|xchg +%ax,%ax", words) for words in left_out), set(left_out)


def chosen_row(page):
    return " ".join(page.evaluate("[...document.querySelector('#code-rows [aria-selected]')"
                                  ".children].map(cell => cell.textContent)")).split()


def test_page_opens_a_functions_code_by_mouse_and_by_keyboard():
    code, product, xor = sampled_program()
    instructions_after_call = [words[:4] for _, words in code.values()][::-1].index("call")
    baretrace("export", "-o", "page.html")
    with Page(require("chromium"), "page.html") as page:
        page.click("#rows tr")
        assert page.text("#code-title").startswith("work in prog: 40 samples")
        assert chosen_row(page)[:3] == ["75.00%", "30", f"{product:x}"]
        assert "</script><b>\\x1b[2J" in page.text("#code-rows")
        page.press("n")
        assert chosen_row(page)[:4] == ["25.00%", "10", f"{xor:x}", "xor"]
        page.press("s")
        assert chosen_row(page)[:6] == ["25.00%", "25.00%", "10", "7", "sink", "="]
        page.press("s", "End")
        page.press(*["ArrowUp"] * instructions_after_call, "Enter")
        assert page.text("#code-title").startswith("helper in prog: 5 samples")
        page.press("Backspace", "ArrowUp")
        target = chosen_row(page)[-1]
        assert page.evaluate("document.querySelectorAll('#code-arrows .chosen').length") == 1
        page.press("Enter")
        assert target.removeprefix("0x") in chosen_row(page)

        page.press("Escape")
        assert page.box("#code")["height"] == 0
        page.press("ArrowDown", "Enter")
        assert page.text("#code-title").startswith("helper in prog")

        page.evaluate("scrollTo(0, 0)")
        page.click("#flame", 0.7, 3.5 * 19)
        assert page.text("#code-title").startswith("outer, inlined into work")
        assert page.errors == []

    baretrace("export", "--no-source", "-o", "page.html")
    assert "n * 77" not in Path("page.html").read_text()
