"""Sixteen real programs with small inputs. Each function makes its input and gives its command."""

import hashlib
import os
import random
from pathlib import Path

import pytest

from harness import BUILD, WORKLOADS, require, run, workload

PYTHON_SCRIPT = """
import decimal, hashlib, json, re, threading
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
thread = threading.Thread(target=lambda: print(fib(20)))
thread.start()
words = re.findall(r"\\w+", open("words.txt").read())
digest = hashlib.sha256(json.dumps(json.loads(json.dumps(words))).encode()).hexdigest()
decimal.getcontext().prec = 500
root = decimal.Decimal(2).sqrt()
thread.join()
print(digest, root)
"""

PERL_SCRIPT = r"""
use List::Util 'sum'; use POSIX 'floor';
my %count;
while (<>) { $count{lc $1}++ while /(\w+)/g }
print "$_ $count{$_}\n" for (sort { $count{$b} <=> $count{$a} or $a cmp $b } keys %count)[0..9];
print floor(sum(values %count) / 7), "\n";
"""

LUA_SCRIPT = """
local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
local words = {}
for word in io.open("words.txt"):read("a"):gmatch("%w+") do words[#words + 1] = word end
table.sort(words, function(a, b) return a > b end)
print(fib(23), words[1], #words, pcall(error, "caught"))
print(os.clock() > 0)
"""

SQL_SCRIPT = """
CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT, value INTEGER);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 15000)
INSERT INTO t SELECT i, printf('%x', i * 2654435761 % 65521), i * i % 1009 FROM n;
CREATE INDEX by_name ON t(name);
SELECT value, count(*), min(name) FROM t GROUP BY value ORDER BY 2 DESC, 1 LIMIT 5;
"""

C_FUNCTION = """
double f{0}(const double *a, int n) {{
    double sum = {0}.25;
    for (int i = 0; i < n; i++) sum += i % {0} ? a[i] * 1.{0} : -a[i / 2];
    return sum;
}}
"""


def write(name, text):
    Path(name).write_text(text)
    return name


def words(size):
    """Makes about `size` bytes of text that compresses as prose does, the same every time."""
    chance = random.Random(1)
    vocabulary = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 8)))
                  for _ in range(3000)]
    lines = (" ".join(chance.choices(vocabulary, k=8)) + "\n" for _ in range(size // 48))
    return write("words.txt", "".join(lines))


def built(source, compiler, *arguments):
    """Compiles tests/workloads/`source` with a toolchain that takes none of gcc's options."""
    path = WORKLOADS / source
    key = hashlib.sha256(repr((arguments, path.read_bytes())).encode()).hexdigest()[:16]
    program = BUILD / "workloads" / key / path.stem
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        new = program.with_suffix(f".{os.getpid()}")
        run(require(compiler), *arguments, "-o", new, path)
        new.rename(program)
    return program


def gzip():
    return require("gzip"), "-9", "-n", "-c", words(1_000_000)


def xz():
    return require("xz"), "-T2", "-2", "--block-size=100000", "-c", words(400_000)


def zstd():
    return require("zstd"), "-T2", "-12", "-B524288", "-c", words(1_200_000)


def sqlite3():
    return require("sqlite3"), "new.db", SQL_SCRIPT


def python3():
    words(200_000)
    return require("/usr/bin/python3"), "-B", write("script.py", PYTHON_SCRIPT)


def perl():
    return require("perl"), write("script.pl", PERL_SCRIPT), words(300_000)


def lua():
    words(60_000)
    return require("lua5.4"), write("script.lua", LUA_SCRIPT)


def openssl():
    return require("openssl"), "speed", "-mr", "-seconds", "1", "-bytes", "1024", "sha256"


def sort():
    # It starts no thread for fewer than 131,072 lines.
    text = Path(words(850_000)).read_text().replace(" ", "\n")
    return require("sort"), "--parallel=2", write("lines.txt", text)


def busybox():
    return require("busybox"), "bzip2", "-c", words(300_000)


def cc1():
    compiler = run(require("gcc"), "-print-prog-name=cc1").stdout.decode().strip()
    source = write("input.c", "".join(C_FUNCTION.format(i) for i in range(2, 8)))
    return compiler, "-quiet", "-O2", "-nostdinc", source, "-o", "-"


def cpp():
    return workload("exceptions.cpp", "-pthread", compiler="g++"), "600"


def openmp():
    return (workload("openmp.c", "-fopenmp"),)


def require_rust():
    if run(require("rustc"), "--version", status=None).returncode != 0:
        pytest.skip("rustc has no toolchain installed")


def rust():
    require_rust()
    return built("count_words.rs", "rustc", "-O"), words(2_000_000)


def musl():
    return (workload("pthread_sum.c", "-static", "-pthread", compiler="musl-gcc"),)


def go(*flags):
    return built("goroutines.go", "go", "build", *flags), words(100_000)


def static_glibc():
    return (workload("pthread_sum.c", "-static", "-pthread"),)


def stripped_go():
    return go("-ldflags=-s -w")


SINGLE_THREADED = [gzip, sqlite3, perl, lua, openssl, busybox, cc1]
THREADED = [xz, zstd, python3, sort, cpp, openmp, rust, musl, go]
