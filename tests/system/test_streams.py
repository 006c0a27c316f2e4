"""Pipes, sockets, terminals and the ways to wait for them. Linux gives the expected output."""

from test_linux_surface import same_as_on_linux


def test_epoll_behaves_as_on_linux():
    same_as_on_linux("surface_epoll.c")
