"""What Python frames add to a sample: the same interpreter with them, and as an unknown version."""

import jobs
from harness import baretrace, workload
from measure import Line
from programs import write
from pythons import python, unknown_python
from sample_cost import at_most, our_cost, our_unsampled

SHALLOW, DEEP = 16, 48


def yardstick(depth):
    """A loop under `depth` different functions, the module's own code among them."""
    calls = "".join(f"def level_{i}(): level_{i - 1}()\n" for i in range(2, depth))
    script = write("yardstick.py", f"""
import ctypes, sys
mark = ctypes.CDLL(sys.argv[1]).mark_from_outside
def level_1():
    mark()
    for _ in range(2000):
        for i in range(250): i + i
    mark()
{calls}
level_{depth - 1}()
""")
    return "-B", "-S", script, workload("mark_library.c", "-shared", "-fPIC")


def added_by_frames(name, arguments):
    """Instructions a sample. The trace with Python frames is left in place."""
    plain, read = (*unknown_python(), *arguments), (*python("3.11"), *arguments)
    without = our_cost(name, plain, "auto", our_unsampled(plain))
    return our_cost(name, read, "auto", our_unsampled(read)).instructions - without.instructions


def mean_python_depth(function):
    """Of the samples under that function."""
    samples = baretrace("script", "-F", "ip,sym,dso").stdout.decode().split("\n\n")
    depths = [sample.count(".py)") for sample in samples if f" {function} (" in sample]
    return sum(depths) / len(depths)


def costs():
    shallow, deep = (added_by_frames("frames", yardstick(depth)) for depth in (SHALLOW, DEEP))
    each = (deep - shallow) / (DEEP - SHALLOW)
    yield at_most(60, "Ring 0 instructions for each Python frame", "", each)
    yield Line("The same once a sample, to find the frames and their places", "",
               f"{shallow - SHALLOW * each:,.0f}")
    added = added_by_frames("python", jobs.python3(50)[1:])
    yield Line("python3: all that Python frames add to a sample; how many it has", "",
               f"{added:,.0f}; {mean_python_depth('work'):.1f}")
