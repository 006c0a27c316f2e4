"""Traces of several processes, in the order in which a kernel tells of them."""

import shutil
import struct

from harness import workload
from synthetic import (CPU, FIRST_THREAD, MAPPING, PROBE, START, THREAD, Mapped, Synthetic,
                       content_hash)
from synthetic_ibs import (ADDRESSES_VALID, ANONYMOUS, EIGHT_BYTES, FREE, IBS, IBS_OP, LOAD, MALLOC,
                           OPS, PROBES, cpuid_of)

SPACE, PROCESS = 13, 14
STARTED, RENAMED, THREAD_EXITED, THREAD_EXECED = range(4)
FORKED, EXECED, EXITED, SIGNALLED = range(4)
FILE = 1


def twins():
    """./left and ./right, which have the same addresses."""
    for side in "left", "right":
        shutil.copy(workload("twin.c", "-no-pie", f"-DSIDE={side}"), side)
    return Mapped("left", 0), Mapped("right", 0)


class Family(Synthetic):
    """The first process runs ./left. Each call takes a microsecond."""

    def __init__(self):
        super().__init__(command=b"./left\0", name="left")
        self.messages.pop()
        self.left, self.right = twins()
        self.last_id, self.last_space = FIRST_THREAD, 0
        self.homes = {FIRST_THREAD: (FIRST_THREAD, 0, "left")}
        self.parents = {FIRST_THREAD: 0}
        self.tell(FIRST_THREAD, STARTED)
        self.load(FIRST_THREAD, 0, self.left)

    def tick(self):
        self.now += 1000
        return START + self.now

    def tell(self, thread, change):
        process, space, name = self.homes[thread]
        self.add(THREAD, self.tick(), thread, change, 0, name, process, space)

    def announce(self, process, change, code=0, command=b"", *crash):
        self.add(PROCESS, self.tick(), process, self.parents[process], change, code, command,
                 *crash)

    def map_code(self, thread, space, program):
        for start, size, offset in program.code_segments():
            self.add(MAPPING, self.tick(), thread, start, size, offset, FILE, 5,
                     bytes(program.path), content_hash(program.content), space)

    def load(self, thread, space, program, *arguments):
        self.map_code(thread, space, program)
        words = [f"./{program.path.name}", *arguments]
        self.announce(self.homes[thread][0], EXECED, 0, "".join(f"{word}\0" for word in words))

    def new_thread(self, process, space, name):
        self.last_id += 1
        self.homes[self.last_id] = (process or self.last_id, space, name)
        return self.last_id

    def start_thread(self, sibling, name):
        thread = self.new_thread(*self.homes[sibling][:2], name)
        self.tell(thread, STARTED)
        return thread

    def fork(self, parent=FIRST_THREAD, shares_space=False):
        process, space, name = self.homes[parent]
        if not shares_space:
            self.last_space += 1
            self.add(SPACE, self.tick(), self.last_space, space)
        child = self.new_thread(None, space if shares_space else self.last_space, name)
        self.parents[child] = process
        self.announce(child, FORKED)
        self.tell(child, STARTED)
        return child

    def exec(self, thread, program, *arguments):
        self.last_space += 1
        self.load(thread, self.last_space, program, *arguments)
        self.homes[thread] = (self.homes[thread][0], self.last_space, program.path.name)
        self.tell(thread, THREAD_EXECED)
        return thread

    def exit(self, process, status=0):
        self.tell(process, THREAD_EXITED)
        self.announce(process, EXITED, status)

    def kill(self, process, signal, stack=()):
        self.tell(process, THREAD_EXITED)
        self.announce(process, SIGNALLED, signal, b"", process, 0, 0,
                      struct.pack(f"<{len(stack)}Q", *reversed(stack)), "")

    def work(self, thread, count):
        """At the same addresses, whichever program it runs."""
        self.sample(self.left.stack("main left_work"), count, thread=thread)


class IbsFamily(Family):
    def __init__(self):
        super().__init__()
        self.event(OPS, IBS_OP, "ibs_op//")
        self.event(PROBES, PROBE, "probe")
        self.add(IBS, 1000, 0, 2, 0, 0, 0, 0, 0, 1)
        self.add(CPU, 0, 0, 0, cpuid_of("amd:zen4"))

    def take(self, thread, event, function, values, count=1):
        self.sample(self.left.stack(f"main {function}"), count, thread=thread, event=event,
                    values=values)

    def map_data(self, thread, start, size, kind=ANONYMOUS):
        self.add(MAPPING, self.tick(), thread, start, size, 0, kind, 3, b"", b"",
                 self.homes[thread][1])

    def malloc(self, thread, start, size):
        self.take(thread, PROBES, "left_make", (MALLOC, size, 0, 0, start, START + self.now))

    def free(self, thread, start):
        self.take(thread, PROBES, "left_make", (FREE, start, 0, 0))

    def access(self, thread, address, count, kind=LOAD, physical=None):
        self.take(thread, OPS, "left_work",
                  (0, self.left["left_work"], 0, 0, kind | ADDRESSES_VALID | EIGHT_BYTES, address,
                   physical or thread << 16 | address % 4096, 0), count)


def known_family():
    """1000 runs left (1 sample). Its fork 1001 (2) execs right (4), and has the thread 1002 (8) and
    the fork 1003 (16), which crashes. The vfork 1004 (32) execs right (64) and never ends."""
    trace = Family()
    trace.work(FIRST_THREAD, 1)
    child = trace.fork()
    trace.work(child, 2)
    trace.work(trace.exec(child, trace.right, "a b"), 4)
    trace.work(trace.start_thread(child, "worker"), 8)
    grandchild = trace.fork(child)
    trace.work(grandchild, 16)
    trace.kill(grandchild, 11, trace.left.stack("main left_crash"))
    trace.exit(child, 3)
    spawned = trace.fork(shares_space=True)
    trace.work(spawned, 32)
    trace.work(trace.exec(spawned, trace.right), 64)
    return trace.finish()
