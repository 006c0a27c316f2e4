"""Names from each place where toolchains put them. A plain build of the same code is the judge."""

import http.server
import lzma
import os
import random
import re
import shutil
import socket
import threading
from pathlib import Path

import pytest

from harness import BUILD, WORKLOADS, baretrace, folded, record, require, run, slow, workload
from synthetic import Synthetic
from test_symbols import LIBC, instructions, script_frames
from traced import calls, record_pt

SOURCE = WORKLOADS / "twelve_stages.c"


def addresses_in(program, *functions):
    return [address for function in functions
            for address, text in instructions(program, f"--disassemble={function}")
            if not re.search("nop|xchg|int3", text)]


def pull(program, addresses, symbols_from=None, **options):
    """Makes a trace with a sample at each address, and returns what the command says."""
    trace = Synthetic()
    file = trace.map(program, symbols_from=symbols_from)
    for address in addresses:
        trace.sample([file.base + address])
    frames = b"".join(trace.finish().frames())
    return baretrace("pull", "-", input=frames, **options).stderr


def by_addr2line(program, addresses, tool="addr2line"):
    listing = run(require(tool), "-afis", "-e", program, *map(hex, addresses)).stdout.decode()
    frames = [re.findall(r"(\S+)\n(\S+).*", entry.replace(":?", ":0"))
              for entry in re.split(r"(?m)^0x\w+\n", listing)[1:]]
    assert any(len(each) > 1 for each in frames)
    return frames


def check(program, plain, tool="addr2line", **options):
    addresses = addresses_in(plain, "main", "stage7")
    said = pull(program, addresses, plain, **options)
    assert script_frames() == by_addr2line(plain, addresses, tool)
    assert "debug information" not in said


def complaint(program, plain):
    """The one warning. The symbols that the program still has must be used."""
    said = pull(program, addresses_in(plain, "stage7"), plain)
    [line] = [line for line in said.splitlines() if "debug information" in line]
    assert "warning" in line and line in baretrace("report").stderr
    assert not any("[unknown]" in stack for stack in folded())
    return line


def plain_program():
    return workload("twelve_stages.c", "-O2", "-gdwarf-4")


def build_id(program):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout.decode()).group(1)


def environment(**variables):
    return {"env": {**os.environ, **variables}}


def separate(program, debug="prog.debug", link=True):
    Path(debug).parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug}"] * link, program, "prog")


@pytest.mark.parametrize("form", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(form):
    run("objcopy", f"--compress-debug-sections={form}", plain_program(), "prog")
    check("prog", plain_program())


def test_large_sections_are_inflated_once_and_a_damaged_copy_is_replaced():
    names = (f"name_{random.Random(i).getrandbits(128):x}" for i in range(4000))
    Path("names.c").write_text(f"enum {{ {', '.join(names)} }} many;")
    run("gcc", "-O2", "-g", "-I", WORKLOADS.parents[1], "names.c", SOURCE, "-o", "plain")
    run("objcopy", "--compress-debug-sections", "plain", "prog")
    run("objcopy", "--dump-section=.debug_str=strings", "plain", "/dev/null")
    own_cache = environment(XDG_CACHE_HOME=os.path.abspath("cache"))

    check("prog", "plain", **own_cache)
    (entry,) = Path("cache/baretrace").glob("section-*")
    content = entry.read_bytes()
    assert content.startswith(Path("strings").read_bytes())
    with open(entry) as first:
        check("prog", "plain", **own_cache)
        assert os.path.samestat(os.stat(first.fileno()), entry.stat())
    entry.write_bytes(content.replace(b"stage", b"wrong"))
    check("prog", "plain", **own_cache)
    assert entry.read_bytes() == content


def test_a_damaged_section_is_named():
    run("objcopy", "--compress-debug-sections", plain_program(), "prog")
    sections = run("readelf", "-SW", "prog").stdout.decode()
    with open("prog", "r+b") as file:
        file.seek(int(re.search(r"\.debug_info +\w+ +\w+ (\w+)", sections).group(1), 16) + 40)
        file.write(bytes(16))
    assert ".debug_info is damaged" in complaint("prog", plain_program())


@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line"])
def test_dwarf_that_makes_no_sense_is_reported(section):
    Path("noise").write_bytes(bytes(range(200, 100, -1)))
    run("objcopy", f"--update-section={section}=noise", plain_program(), "prog")
    assert "DWARF is damaged" in complaint("prog", plain_program())
    assert {stack[0] for stack in folded()} == {"stage7"}


@pytest.mark.parametrize("place", ["beside", "hidden", "mirrored", "by id"])
def test_separate_debug_files(place):
    digits = build_id(plain_program())
    separate(plain_program(), {"beside": "prog.debug", "hidden": ".debug/prog",
                               "mirrored": f"root{Path.cwd()}/prog.debug",
                               "by id": f"root/.build-id/{digits[:2]}/{digits[2:]}.debug"}[place],
             link=place != "by id")
    check("prog", plain_program(), **environment(BARETRACE_DEBUG_PATH="nowhere:root"))


def test_a_debug_file_of_another_build_is_refused():
    separate(plain_program())
    run("objcopy", "--only-keep-debug", workload("three_paths.c"), "prog.debug")
    assert "prog.debug is damaged or from another build" in complaint("prog", plain_program())
    assert all(stack[0].startswith("prog+0x") for stack in folded())
    os.truncate("prog.debug", 0)
    assert "prog.debug is empty" in complaint("prog", plain_program())


def share_with_dwz(*flags):
    for name in "whole", "twin":
        shutil.copy(plain_program(), name)
    run(require("dwz"), "-m", "common.debug", *flags, "whole", "twin")


@pytest.mark.parametrize("flags", [["-r"], ["-r", "--dwarf-5"]])
def test_what_dwz_shares_is_found_by_a_relative_link(flags):
    share_with_dwz(*flags)
    check("whole", plain_program())
    os.remove("common.debug")
    assert "common.debug, which dwz split from it, is missing" in complaint("whole",
                                                                            plain_program())


def test_a_relative_link_starts_where_the_debug_file_really_is():
    share_with_dwz("-r")
    separate("whole", link=False)
    digits = build_id("prog")
    link = Path(f"root/.build-id/{digits[:2]}/{digits[2:]}.debug")
    link.parent.mkdir(parents=True)
    link.symlink_to(Path("prog.debug").resolve())
    check("prog", plain_program(), **environment(BARETRACE_DEBUG_PATH="root"))


def split_program(compiler, *flags):
    """Of two units, so that the second starts at no table's beginning. Returns the plain build."""
    first = ["-Dmain=other_main", WORKLOADS / "twins.c"]
    for name, split in ("plain", []), ("prog", ["-gsplit-dwarf"]):
        run(require(compiler), "-O2", *flags, *split, "-c", *first, "-o", "first.o")
        run(compiler, "-O2", *flags, *split, "-c", SOURCE, "-o", "second.o")
        run(compiler, "first.o", "second.o", "-o", name)
    return "plain"


@pytest.mark.parametrize("compiler, flags, packer", [
    ("gcc", ["-gdwarf-4"], "dwp"),
    slow("clang", ["-gdwarf-5"], "llvm-dwp"),
    slow("gcc", ["-gdwarf-5"], "llvm-dwp"),
    slow("gcc", ["-gdwarf-4", "-fno-reorder-functions", "-gz"], "dwp"),
    slow("gcc", ["-gdwarf-5", "-fno-reorder-functions", "-fdebug-types-section"], None),
    slow("clang", ["-gdwarf-4", "-fsplit-dwarf-inlining", "-ffunction-sections"], "llvm-dwp")])
def test_split_dwarf_and_its_package(compiler, flags, packer):
    judge = "addr2line" if packer == "dwp" else "llvm-addr2line"
    plain = split_program(compiler, *flags)
    check("prog", plain, judge)
    if packer:
        run(require(packer), "first.dwo", "second.dwo", "-o", "prog.dwp")
        os.remove("second.dwo")
        check("prog", plain, judge)


def test_a_dwo_that_has_moved_is_stale_or_is_gone():
    plain = split_program("gcc", "-gdwarf-4")
    os.mkdir("moved")
    for name in "prog", "second.dwo":
        shutil.move(name, "moved")
    check("moved/prog", plain)
    shutil.move("first.dwo", "moved/second.dwo")
    assert "second.dwo is damaged or from another build" in complaint("moved/prog", plain)
    os.remove("moved/second.dwo")
    assert "second.dwo is missing" in complaint("moved/prog", plain)
    assert set(folded()) == {("stage7",)}


def test_embedded_symbols_join_the_exported_ones():
    program = workload("twelve_stages.c", "-rdynamic")
    run("objcopy", "--only-keep-debug", program, "mini")
    run("objcopy", "--strip-all", "--keep-symbol=stage7", "mini")
    packed = lzma.compress(Path("mini").read_bytes())
    addresses = addresses_in(program, "main", "stage7")
    for content, is_read in (packed, True), (packed[:-30], False):
        Path("mini.xz").write_bytes(content)
        run("objcopy", "--strip-all", "--strip-symbol=stage7",
            "--add-section=.gnu_debugdata=mini.xz", program, "prog")
        assert (".gnu_debugdata is damaged" in pull("prog", addresses, program)) != is_read
        assert ("main",) in folded() and (("stage7",) in folded()) == is_read


def test_dwarf_names_what_has_no_symbol():
    run("objcopy", "--strip-symbol=stage7", plain_program(), "prog")
    check("prog", plain_program())


@pytest.fixture
def server():
    """A debuginfod on loopback, which serves `files` and lists what it was asked for."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            content = server.files.get(self.path, b"")
            self.send_response(200 if content else 404)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.files = [], {}
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


def using_server(port):
    return environment(DEBUGINFOD_URLS=f"http://127.0.0.1:{port}", no_proxy="*",
                       DEBUGINFOD_CACHE_PATH=str(Path("cache").resolve()))


def test_debuginfod_gives_the_debug_file_and_its_shared_part(server):
    share_with_dwz("-M", "/usr/lib/debug/.dwz/absent.debug")
    separate("whole", link=False)
    for name in "prog.debug", "common.debug":
        server.files[f"/buildid/{build_id(name)}/debuginfo"] = Path(name).read_bytes()
        os.remove(name)
    for program in "prog", "prog", plain_program():
        check(program, plain_program(), **using_server(server.server_port))
    assert server.asked == list(server.files)


def test_a_server_that_is_down_is_reported_once():
    trace = Synthetic()
    for index, program in enumerate([plain_program(), workload("three_paths.c")]):
        run("strip", "-o", f"prog{index}", program)
        trace.sample(trace.map(f"prog{index}", base=(index + 1) << 32,
                               symbols_from=program).stack("main"))
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        said = baretrace("pull", "-", input=b"".join(trace.finish().frames()),
                         **using_server(refusing.getsockname()[1])).stderr
    assert said.count("cannot use the servers in DEBUGINFOD_URLS") == 1


def test_a_hot_file_with_no_information_is_named_once_with_its_package():
    gzip = os.path.realpath(require("gzip"))
    require("dpkg-query")
    if Path("/usr/lib/debug/.build-id", build_id(gzip)[:2], build_id(gzip)[2:] + ".debug").exists():
        pytest.skip("gzip-dbgsym is installed")
    program = workload("three_paths.c")
    for name, flag in ("hot", "--strip-debug"), ("cold", "--strip-all"):
        run("strip", flag, "-o", name, program)
    trace = Synthetic()
    packaged = trace.map(gzip, base=1 << 32)
    trace.sample([next(packaged.code_segments())[0] + 64], 200)
    for base, name, count in (2, "hot", 90), (3, "cold", 10), (4, program, 100):
        trace.sample(trace.map(name, base=base << 32, symbols_from=program).stack("main"), count)
    for said in trace.finish().pull(), baretrace("report").stderr:
        first, second = [line for line in said.splitlines() if "debug information" in line]
        assert f"{gzip} has 50% of the samples" in first and "install gzip-dbgsym" in first
        assert "/hot has" in second and "build it with -g" in second


def go_program(name, *flags):
    variables = {"GOCACHE": str(BUILD / "cache" / "go")}
    run(require("go"), "build", *flags, "-o", name, WORKLOADS / "inlined.go",
        **environment(**variables))
    return name


@pytest.mark.parametrize("mode, linking", [
    slow("pie", ""), slow("exe", "-linkmode=external"), slow("pie", "-linkmode=external"),
    slow("pie", "-linkmode=external -extldflags=-fuse-ld=lld"), ("exe", "")])
def test_stripped_go_has_the_names_and_lines_of_its_dwarf(mode, linking):
    require("ld.lld")
    plain = go_program("plain", f"-buildmode={mode}", f"-ldflags={linking} -compressdwarf=false")
    run("strip", "-o", "prog", plain)
    addresses = addresses_in(plain, "main.churn", "runtime.mallocgc")
    pull(plain, addresses)
    by_dwarf = script_frames()
    assert ["main.mix", "main.stir", "main.churn"] in [[name for name, _ in each]
                                                       for each in by_dwarf]
    assert "debug information" not in pull("prog", addresses, plain)
    assert script_frames() == by_dwarf
    assert baretrace("annotate", "main.churn").stdout.count(b"int3") == 0


@pytest.mark.full
@pytest.mark.parametrize("mode, linking", [("exe", ""), ("pie", "-linkmode=external")])
def test_stripped_go_is_named_in_a_real_run(mode, linking):
    go_program("prog", f"-buildmode={mode}", f"-ldflags=-s -w {linking}")
    record("./prog", flags=["--machine", "tcg", "--call-graph", "cfi"])
    [(hottest, _)] = folded().most_common(1)
    assert hottest[:4] == ("runtime.goexit", "runtime.main", "main.main", "main.churn")
    record_pt("./prog", "short", flags=["--filter", "main.ch*"])
    assert calls() == {"main.churn": 1}


@pytest.mark.parametrize("flags", [(), slow(("-flto",)), slow(("-fdebug-types-section",))])
def test_inlined_methods_and_lambdas_keep_their_scope(flags):
    program = workload("scopes.cpp", "-O2", *flags, compiler="g++")
    pull(program, [address for address, _ in instructions(program, "-j", ".text")])
    source = (WORKLOADS / "scopes.cpp").read_text().splitlines()
    lambdas = {f"canvas::paint::{{lambda at {1 + index}}}::operator()"
               for index, line in enumerate(source) if "[](" in line}
    inlined = {re.sub(r":\d+}", "}", name) for stack in folded() for name in stack[1:]}
    assert inlined == {"(anonymous namespace)::Red::fill", "(anonymous namespace)::Blue::fill",
                       "canvas::blend<long>", *lambdas}


def test_aliases_in_libc_are_no_twins():
    digits = build_id(LIBC)
    debug = Path("/usr/lib/debug/.build-id", digits[:2], digits[2:] + ".debug")
    if not debug.exists():
        pytest.skip("libc6-dbg is not installed")
    symbols = {name.partition("@@")[0]: address
               for name, address in Synthetic().map(debug).symbols.items()}
    names = ["__libc_start_main", "_IO_file_xsputn", "fopen", "setbuf", "pclose"]
    addresses = [symbols[name] for name in names]
    pull(LIBC, addresses, debug)
    lines = run("addr2line", "-e", debug, *map(hex, addresses)).stdout.decode()
    frames = script_frames()
    assert [each[-1][0].removesuffix("64") for each in frames] == names
    assert [each[0][1].split(":")[1] for each in frames] == re.findall(r":(\d+)", lines)


@pytest.mark.parametrize("linker", ["lld", "gold"])
def test_folded_twins_do_not_mix(linker):
    require(f"ld.{linker}")
    program = workload("twins.c", "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--icf=all")
    symbols = Synthetic().map(program).symbols
    assert symbols["left"] == symbols["right"]
    pull(program, addresses_in(program, "left") or addresses_in(program, "right"))
    source = (WORKLOADS / "twins.c").read_text()
    last_line_of_left = source[:source.index("in_right")].count("\n")
    frames = [frame for each in script_frames() for frame in each]
    assert {name for name, _ in frames} in ({"left", "in_left"}, {"right", "in_right"})
    assert all(name.endswith("left") == (int(line.split(":")[1]) <= last_line_of_left)
               for name, line in frames)
