"""Pipes, sockets, terminals and the ways to wait for them. Linux gives the expected output."""

import pytest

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
