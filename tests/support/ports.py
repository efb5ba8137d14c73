"""Ports that stay a test's own, while other tests draw theirs."""

import socket


def held_port():
    """A socket that keeps a loopback port from being drawn by anyone, and refuses connections. A program that is told
    the port can still listen on it, any number of times: Linux lets sockets with SO_REUSEADDR share a port for as long
    as only one listens."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


def address_of(holder):
    return "{}:{}".format(*holder.getsockname())
