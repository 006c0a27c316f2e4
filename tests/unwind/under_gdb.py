"""Runs inside gdb: stops its program at random instructions, and writes down both backtraces.

The program calls `checkpoint` before each scene, in the thread that plays it, and never ends.
Between two stops gdb steps a random number of instructions; now and then it runs to a checkpoint.
"""

import itertools
import json
import os
import random
import struct
import subprocess

import gdb

SETTINGS = json.loads(os.environ["UNDER_GDB"])
REGISTERS = "rip rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15".split()
SYS_CLONE, SYS_EXIT, SYS_CLONE3 = 56, 60, 435
AT_ENTRY = 9
LONGEST_INSTRUCTION = 15
MAX_DEPTH = 200
STOPS_A_SCENE = 25


def execute(command):
    gdb.execute(command, to_string=True)


def register(name):
    return int(gdb.newest_frame().read_register(name)) % 2**64


class Process:
    def __init__(self):
        execute("starti")
        self.folder = f"/proc/{gdb.selected_inferior().pid}"
        self.memory = os.open(f"{self.folder}/mem", os.O_RDONLY)
        self.initial_sps = {gdb.selected_thread().ptid[1]: register("rsp")}
        with open(f"{self.folder}/auxv", "rb") as vector:
            self.entries = dict(struct.iter_unpack("QQ", vector.read()))[AT_ENTRY], register("rip")
        self.mappings = []
        self.walker = subprocess.Popen([SETTINGS["walker"], str(self.memory)], text=True,
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                       pass_fds=[self.memory])

    def word(self, address):
        return int.from_bytes(os.pread(self.memory, 8, address), "little")

    def follow_threads(self):
        """A new thread's stack is known at the call that makes it."""
        def on_stop(_):
            if register("orig_rax") == SYS_CLONE:
                self.next_sp = register("rsi")
            elif register("orig_rax") == SYS_CLONE3:
                self.next_sp = self.word(register("rdi") + 40) + self.word(register("rdi") + 48)

        self.next_sp = 0
        execute(f"catch syscall {SYS_CLONE} {SYS_CLONE3} {SYS_EXIT}")
        gdb.events.stop.connect(on_stop)
        gdb.events.new_thread.connect(
            lambda event: self.initial_sps.setdefault(event.inferior_thread.ptid[1], self.next_sp))

    def send(self, kind, *numbers, last=""):
        print(kind, *(f"{number:x}" for number in numbers), last, file=self.walker.stdin,
              flush=True)

    def describe_code(self):
        with open(f"{self.folder}/maps") as maps:
            fields = [line.split(maxsplit=5) for line in maps]
        mappings = [(*(int(end, 16) for end in span.split("-")), int(offset, 16),
                     path[0].strip() if path else "-")
                    for span, access, offset, _, _, *path in fields if "x" in access]
        if mappings == self.mappings:
            return
        self.mappings = mappings
        self.send("entries", *self.entries)
        for start, end, offset, path in mappings:
            if path == "[vdso]":
                with open(path, "wb") as copy:
                    copy.write(os.pread(self.memory, end - start, start))
            self.send("mapping", start, end, offset, last=path)

    def our_backtrace(self):
        self.describe_code()
        self.send("walk", self.initial_sps[gdb.selected_thread().ptid[1]],
                  *map(register, REGISTERS))
        end, *frames = (int(word, 16) for word in self.walker.stdout.readline().split())
        return end, frames

    def gdbs_backtrace(self):
        """Addresses and names. Past a first frame that is not marked, gdb may find one more."""
        frames, frame = [], gdb.newest_frame()
        try:
            while frame and len(frames) < MAX_DEPTH and any(
                    start <= frame.pc() < end for start, end, *_ in self.mappings):
                if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
                    frames.append((frame.pc(), frame.name()))
                frame = frame.older()
        except gdb.error:
            pass
        return frames


class CallRecord:
    """The calls under way, as seen by stepping: the judge where gdb has no rules either."""

    def __init__(self, process):
        self.process = process
        self.calls = []  # where each return address lies, and what it is
        self.has_signal = False
        gdb.events.stop.connect(self.on_stop)

    def on_stop(self, event):
        self.has_signal = isinstance(event, gdb.SignalEvent)

    def step(self):
        ip, sp, enters_handler = register("rip"), register("rsp"), self.has_signal
        execute("stepi")
        new_ip, new_sp = register("rip"), register("rsp")
        top = self.process.word(new_sp)
        self.calls = [call for call in self.calls if call[0] >= new_sp]
        if enters_handler:
            self.calls += [(new_sp + 8, ip), (new_sp, top)]
        elif new_sp == sp - 8 and 0 < top - ip <= LONGEST_INSTRUCTION and new_ip != top:
            self.calls.append((new_sp, top))

    def frames(self):
        return [register("rip"), *(address for _, address in reversed(self.calls))]


def run_to_checkpoint(checkpoint, passed):
    checkpoint.enabled = True
    goal = checkpoint.hit_count + 1 + passed
    while checkpoint.hit_count < goal:
        execute("continue")
    checkpoint.enabled = False


def step_in_scenes(process, chance):
    process.follow_threads()
    checkpoint = gdb.Breakpoint(SETTINGS["checkpoint"])
    checkpoint.enabled = False
    stride = max(SETTINGS["strides"])
    while True:
        for _ in range(STOPS_A_SCENE):
            execute(f"stepi {chance.randint(1, stride)}")
            yield None
            if register("orig_rax") == SYS_EXIT:  # its next step would never end
                break
        run_to_checkpoint(checkpoint, chance.randrange(2))
        stride = chance.choice(SETTINGS["strides"])


def step_recording_calls(process, chance):
    record = CallRecord(process)
    while True:
        for _ in range(chance.randint(1, max(SETTINGS["strides"]))):
            record.step()
        yield record.frames()


def stops(process, chance):
    steps = step_recording_calls if SETTINGS["records_calls"] else step_in_scenes
    for calls in itertools.islice(steps(process, chance), SETTINGS["stops"]):
        end, ours = process.our_backtrace()
        yield {"end": end, "ours": ours, "gdb": process.gdbs_backtrace(), "calls": calls}


def main():
    for setting in ("backtrace past-main on", "backtrace past-entry on", "confirm off",
                    "startup-with-shell off", "debug-file-directory", "print thread-events off",
                    "suppress-cli-notifications on"):
        execute(f"set {setting}")
    execute("handle SIGUSR1 stop pass")
    execute("handle SIGURG nostop noprint pass")
    found = list(stops(Process(), random.Random(SETTINGS["seed"])))
    with open("stops.json", "w") as out:
        json.dump(found, out)
    execute("kill")


main()
