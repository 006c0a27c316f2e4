"""The NMI handler, when firmware or a slip of our own upsets it."""

import signal
from contextlib import contextmanager

import gdb_stub
from gdb_stub import FirstCpu, instructions_of
from harness import info, workload
from monitor import recording

STEPS_BEFORE_THE_STACK_CHANGES = 6
RESUME_FLAG = 1 << 16


def start_of(function, *program):
    return instructions_of(function, *program)[0][0]


@contextmanager
def standing_program():
    program = workload("stand_still.S", "-nostdlib", "-static")
    with recording(program, flags=("--machine", "tcg", "-F", 0, *gdb_stub.FLAGS)) as process:
        cpu, loop = FirstCpu(), start_of("stand_still", program)
        cpu.run_to(loop)
        yield process, cpu, loop


def state_of(cpu):
    """Without RF, which QEMU 10 sets in the frame of any interrupt."""
    registers = cpu.registers()
    return registers | {"rflags": registers["rflags"] & ~RESUME_FLAG}


def let_another_nmi_in(cpu, iretq):
    """As an SMI handler does that executes IRET while a second NMI is waiting."""
    now = cpu.registers()
    frame = now["rsp"] - 64
    cpu.write_words(frame, now["rip"], now["cs"], now["rflags"], now["rsp"], now["ss"])
    cpu.set_registers(rsp=frame, rip=iretq)
    cpu.raise_nmi()


def test_an_nmi_that_strikes_the_handler_is_served_after_it_and_harms_nothing():
    entry = instructions_of("nmi_entry")
    iretq = next(address for address, name in entry if name == "iretq")
    places = [address for address, _ in entry[STEPS_BEFORE_THE_STACK_CHANGES:]]
    places += [start_of("handle_nmi"), start_of("finish_nmi")]
    leaving = start_of("trap_leave_nested_nmi")

    with standing_program() as (process, cpu, loop):
        before = state_of(cpu)
        for place in places:
            cpu.raise_nmi()
            assert cpu.run_to(place) == place
            let_another_nmi_in(cpu, iretq)
            assert cpu.run_to(leaving, loop) == leaving
            cpu.run_to(loop)
            assert state_of(cpu) == before
        cpu.let_go()
        process.send_signal(signal.SIGINT)
        process.wait()
    assert info()["complete"] and info()["nmis_unclaimed"] == 2 * len(places)


def test_an_nmi_on_top_of_the_first_ones_frame_is_a_panic_that_says_so():
    entry = instructions_of("nmi_entry")
    with standing_program() as (process, cpu, _):
        cpu.raise_nmi()
        cpu.run_to(entry[1][0])
        let_another_nmi_in(cpu, next(address for address, name in entry if name == "iretq"))
        cpu.let_go()
        assert "a second NMI" in process.stderr.read() and process.wait() == 125


def test_a_fault_in_the_handler_is_a_panic_that_reaches_the_host():
    with standing_program() as (process, cpu, _):
        cpu.raise_nmi()
        cpu.run_to(start_of("handle_nmi"))
        cpu.set_registers(rip=0x10)
        cpu.let_go()
        summary = process.communicate(timeout=120)[1]
    assert process.returncode == 125
    assert "page fault" in summary and "rip 0000000000000010" in summary
