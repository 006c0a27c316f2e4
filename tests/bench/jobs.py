"""The programs that the benchmarks trace, and the traces that several of them read."""

from functools import cache

from harness import BARETRACE, record, require, workload
from programs import words, write

# It works between two marks, for as many rounds as its argument says.
PYTHON_SCRIPT = """
import ctypes, decimal, json, re, sys
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
def work():
    words = re.findall(r"\\w+", text)
    json.loads(json.dumps({word: [len(word), word.upper()] for word in sorted(words)}))
    return fib(17), decimal.Decimal(len(words)).ln()
text = open("words.txt").read()
mark = ctypes.CDLL(sys.argv[1]).mark_from_outside
work()
mark()
for _ in range(int(sys.argv[2])):
    work()
mark()
"""


def python3(rounds):
    words(10_000)
    return (require("/usr/bin/python3"), "-B", "-S", write("script.py", PYTHON_SCRIPT),
            workload("mark_library.c", "-shared", "-fPIC"), rounds)


def python_rounds(million_instructions):
    """Roughly: it runs 82 million before the first round, and 16 million in each."""
    return (million_instructions - 82) // 16


def gzip(size):
    return require("gzip"), "-9", "-c", words(size)


def every(period):
    return "--machine", "intel", "-e", "instructions:u", "-c", period


def recording(command, *flags):
    return (BARETRACE, "record", *flags, "--", *command)


def python_samples(tenths):
    """Records about `tenths` tenths of a million samples."""
    command = python3(python_rounds(200 * tenths))
    return recording(command, *every(2000), "--lossless", "-o", f"{tenths}.data")


@cache
def pt_trace(job, size):
    trace = f"{job.__name__}-{size}.data"
    record(*job(size), flags=("--machine", "intel", "--pt", "-o", trace))
    return trace
