"""The measured core does nothing but run the program."""

import pytest

from counter import record_counted
from harness import info, record, workload
from qemu_machine import qemu_10_environment

TURNS = 20_000_000


def count(*flags):
    counted = record_counted(workload("yardstick.c", "-static"), TURNS,
                             flags=("--machine", "tcg", *flags))
    assert counted["ring3"] > 3 * TURNS
    return counted


@pytest.mark.parametrize("flags", [(), ("--cpus", "2", "--transport", "serial")], ids=" ".join)
def test_no_ring0_instruction_runs_in_a_loop_without_sampling(flags):
    assert count("-F", "0", *flags)["ring0"] == 0


def test_counter_sees_the_sampler():
    assert count("-F", "5000")["ring0"] > 0


def test_thread_that_fills_fresh_pages_does_not_interrupt_its_neighbour():
    record(workload("scenes.c", "-pthread"), "fill_beside_a_thread",
           flags=("-F", 0, "--cpus", 2, "--memory", "160M"))
    assert info()["interrupts"] < 2048 / 4


@pytest.mark.full
def test_the_same_holds_on_qemu_10(monkeypatch):
    for variable, value in qemu_10_environment().items():
        monkeypatch.setenv(variable, value)
    assert count("-F", "0")["ring0"] == 0
    assert count("-F", "5000")["ring0"] > 0
