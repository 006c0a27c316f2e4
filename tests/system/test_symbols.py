"""Names and lines, against binutils; and names that try to be more than text."""

import gzip
import json
import re
import shutil
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from browser import Page
from harness import WORKLOADS, baretrace, folded, info, require, run, workload
from synthetic import Synthetic

LIBC = "/lib/x86_64-linux-gnu/libc.so.6"


def script_frames(*flags):
    """For each sample, its (function, file:line) pairs from the leaf."""
    text = baretrace("script", "-F", "ip,sym,srcline", *flags).stdout.decode()
    return [re.findall(r"\t *\w+ (.*)\n  (.*)", sample) for sample in text.split("\n\n")[:-1]]


def instructions(path, *flags):
    listing = run("objdump", "-d", "--no-show-raw-insn", *flags, path).stdout.decode()
    return [(int(address, 16), text) for address, text in
            re.findall(r"^ *([0-9a-f]+):\t(.*)", listing, re.M)]


def names_at(path, addresses, finish=Synthetic.write, **options):
    trace = Synthetic()
    file = trace.map(path, **options)
    for address in addresses:
        trace.sample([file.base + address])
    finish(trace.finish())
    return script_frames()


@pytest.mark.parametrize("finish", [Synthetic.write, Synthetic.pull])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_inlined_frames_and_lines_are_those_of_addr2line(compiler, finish):
    program = workload("twelve_stages.c", "-O2", "-gdwarf-4", compiler=compiler)
    addresses = [address for function in ("main", "stage7")
                 for address, _ in instructions(program, f"--disassemble={function}")]
    listing = run("addr2line", "-afis", "-e", program, *map(hex, addresses)).stdout.decode()
    expected = [re.findall(r"(\w+)\n(\S+)", entry.replace(":?", ":0"))
                for entry in re.split(r"0x\w{16}\n", listing)[1:]]
    assert any(len(frames) > 1 for frames in expected)
    assert names_at(program, addresses, finish) == expected


def test_inlined_samples_go_to_the_real_function_unless_asked():
    program = workload("twelve_stages.c")
    trace = Synthetic()
    file = trace.map(program)
    store = [address for address, text in instructions(program, "--disassemble=stage7")
             if "<sink>" in text][0]
    trace.sample([file["main"], file.base + store], 5)
    trace.finish().write()

    def hottest(*flags):
        return json.loads(baretrace("report", "--json", *flags).stdout)["events"][0]["rows"][0]

    source = (WORKLOADS / "twelve_stages.c").read_text().splitlines()
    line = 1 + [("the hot line" in text) for text in source].index(True)
    assert folded() == {("main", "stage7", "spin"): 5}
    assert [hottest(*flags)["name"] for flags in ([], ["--inline"], ["--lines"])] == [
        "stage7", "spin", f"twelve_stages.c:{line}"]


def test_a_return_address_belongs_to_the_call_before_it():
    trace = Synthetic()
    program = trace.map(workload("three_paths.c", "-fno-toplevel-reorder"))
    start_of_thirty = program["thirty"] - 1  # which is the end of sixty
    trace.sample([start_of_thirty, start_of_thirty])
    assert folded(trace.finish().write()) == {("sixty", "thirty"): 1}


def test_stripped_code_is_grouped_by_function():
    program = workload("twelve_stages.c")
    run("strip", "-o", "bare.so.1", program)
    for function, name in (("stage3", "bare.so+0x{:x}"), ("main", "bare.so+0x{:x}"),
                           ("_start", "_start")):
        addresses = [address for address, text in instructions(program, f"--disassemble={function}")
                     if not re.search("nop|xchg", text)]
        frames = names_at("bare.so.1", addresses, symbols_from=program)
        assert {leaf for (leaf, _), in frames} == {name.format(addresses[0])}


@pytest.mark.parametrize("flags", [(), ("-fcf-protection", "-Wl,-z,ibtplt")])
def test_plt_entries_are_named_as_objdump_names_them(flags):
    program = workload("three_paths.c", *flags)
    listing = run("objdump", "-d", program).stdout.decode()
    entries = re.findall(r"^(\w+) <(\w+@plt)>:", listing, re.M)
    frames = names_at(program, [int(address, 16) for address, _ in entries])
    assert len(entries) > 1 and [leaf for (leaf, _), in frames] == [name for _, name in entries]


def test_a_debug_link_is_followed():
    program = workload("three_paths.c")
    run("objcopy", "--only-keep-debug", program, "prog.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=prog.debug", program, "prog")
    start = instructions(program, "--disassemble=burn")[0][0]
    (function, line), = names_at("prog", [start], symbols_from=program)[0]
    assert function == "burn" and line.startswith("three_paths.c:")


def test_libc_is_named_from_its_build_id_debug_file():
    build_id = re.search(r"Build ID: (..)(\w+)", run("readelf", "-n", LIBC).stdout.decode())
    debug = Path("/usr/lib/debug/.build-id/{}/{}.debug".format(*build_id.groups()))
    if not debug.exists():
        pytest.skip("libc6-dbg is not installed")
    trace = Synthetic()
    libc = trace.map(LIBC, symbols_from=debug)
    trace.sample(libc.stack("__libc_start_call_main __libc_malloc _int_malloc"))
    trace.finish().pull()
    frames = script_frames("--no-inline")[0]
    assert [name for name, _ in frames] == ["_int_malloc", "malloc", "__libc_start_call_main"]
    assert frames[0][1].startswith("malloc.c:")


def renamed(names):
    """twelve_stages with its first stages given these names."""
    original = workload("twelve_stages.c")
    renames = [f"--redefine-sym=stage{1 + index}={name}" for index, name in enumerate(names)]
    run("objcopy", "--strip-debug", *renames, original, "renamed")
    return original, [f"stage{1 + index}" for index in range(len(names))]


def test_cpp_and_both_rust_schemes_are_demangled():
    names = {"_ZNSt6vectorIiSaIiEE9push_backERKi":
             "std::vector<int, std::allocator<int> >::push_back",
             "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
             "_ZN3app4main17h0123456789abcdefE.llvm.42": "app::main",
             "_RNvNtCs1234_7mycrate3foo3bar": "mycrate::foo::bar",
             "_Znot mangled": "_Znot mangled"}
    original, stages = renamed(names)
    trace = Synthetic()
    trace.sample(trace.map("renamed", symbols_from=original).stack(" ".join(stages)))
    trace.finish().pull()
    assert list(folded()) == [tuple(names.values())]


HOSTILE = "</script><script>alert(1)<img src onerror> ]]>&\"'; a b\n\x1b[2J\u009b\u202e é漢\udcff"
AS_TEXT = ("</script><script>alert(1)<img src onerror> ]]>&\"'; a b"
           r"\x0a\x1b[2J\xc2\x9b\xe2\x80\xae é漢\xff")


@pytest.fixture
def hostile_trace():
    """The text is a function's name, the thread's, an argument, and part of the program's path."""
    original, stages = renamed([HOSTILE])
    raw = HOSTILE.encode(errors="surrogateescape")
    path = Path("in " + HOSTILE)
    path.parent.mkdir(parents=True)
    shutil.copy("renamed", path)
    trace = Synthetic(command=b"prog\0" + raw + b"\0", name=raw)
    trace.sample(trace.map(path, symbols_from=original).stack("main stage1"), 3)
    trace.finish().pull()


def export(name, *flags):
    return baretrace("export", "--format", name, "-o", "-", *flags).stdout


def test_hostile_names_stay_text_in_terminal_output(hostile_trace):
    for command in (["report"], ["report", "--callers", "-s", "thread,function"], ["script"],
                    ["report", "-s", "comm"], ["report", "-s", "file"], ["info"],
                    ["diff", "--all", "baretrace.data"]):
        text = baretrace(*command).stdout.decode()
        assert r"a b\x0a\x1b[2J\xc2\x9b\xe2\x80\xae é漢\xff" in text
        assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", text)


def test_hostile_names_stay_text_in_files(hostile_trace):
    assert folded() == {("main", AS_TEXT.replace(";", ":")): 3}
    assert info()["threads"][0]["name"] == AS_TEXT
    row = json.loads(baretrace("report", "--json").stdout)["events"][0]["rows"][0]
    assert row["name"] == AS_TEXT and row["file"].endswith(AS_TEXT)
    for svg in (export("svg"), baretrace("diff", "-o-", "baretrace.data").stdout):
        tree = ElementTree.fromstring(svg)
        assert len(tree.findall(".//{*}script")) == 1 and not tree.findall(".//{*}img")
        assert any(title.text.startswith(AS_TEXT) for title in tree.findall(".//{*}title"))
    for binary in (gzip.decompress(export("pprof")), export("perfetto")):
        assert AS_TEXT.encode() in binary and b"\x1b[2J" not in binary


def test_hostile_names_stay_text_in_the_html_page(hostile_trace):
    Path("page.html").write_bytes(export("html"))
    with Page(require("chromium"), "page.html") as page:
        assert page.text("#rows td.name") == AS_TEXT and "a b\\x0a" in page.text("#title")
        assert page.evaluate("document.querySelectorAll('script, img').length") == 2
        assert page.errors == []
