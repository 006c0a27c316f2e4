"""Pipes, sockets, terminals and the ways to wait for them. Linux gives the expected output."""

import os

import pytest

from counter import record_counted
from harness import record, workload
from test_linux_surface import same_as_on_linux


def test_epoll_behaves_as_on_linux():
    same_as_on_linux("surface_epoll.c")


def test_pipes_behave_as_on_linux():
    same_as_on_linux("surface_pipes.c")


@pytest.mark.parametrize("cpus", ["1", "3"])
def test_tcp_and_udp_behave_as_on_linux(cpus):
    same_as_on_linux("surface_inet.c", "--cpus", cpus)


def test_unix_sockets_behave_as_on_linux():
    same_as_on_linux("surface_unix.c")


def test_terminals_behave_as_on_linux():
    same_as_on_linux("surface_terminal.c")


def test_the_modes_of_the_hosts_terminal_can_be_put_back_but_not_changed():
    """Node aborts at its exit unless the first works."""
    ours, theirs = os.openpty()
    result = record("sh", "-c", "stty $(stty -g); echo $?; stty raw; echo $?", stdin=theirs)
    os.close(ours)
    os.close(theirs)
    assert result.stdout == b"0\n1\n"


def test_a_wake_up_costs_the_same_with_ten_thousand_idle_connections():
    def cost(idle):
        program = workload("round_trips.c", "-static", "-pthread")
        return record_counted(program, "epoll", 1000, idle,
                              flags=("--machine", "intel", "-F", 0))["ring0"]

    assert cost(10_000) == pytest.approx(cost(0), rel=0.02)


def test_the_summary_names_an_address_that_is_not_loopback():
    """The machine has no network device, and these addresses are reserved for documentation."""
    script = """
import errno, socket
for family, host in (socket.AF_INET, "192.0.2.1"), (socket.AF_INET6, "2001:db8::7"):
    print(errno.errorcode[socket.socket(family).connect_ex((host, 443))])
"""
    result = record("/usr/bin/python3", "-S", "-c", script)
    assert result.stdout.split() == [b"ENETUNREACH"] * 2
    assert "192.0.2.1:443" in result.stderr and "[2001:db8:0:0:0:0:0:7]:443" in result.stderr


def test_job_control_and_shared_streams_behave_as_on_linux():
    same_as_on_linux("surface_job_control.c", "--cpus", "2")


def test_closed_streams_give_all_their_memory_back():
    assert record(workload("stream_churn.c")).stdout == b"0 KiB lost, 0 failures\n"
