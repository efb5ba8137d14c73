"""A TCP relay on loopback, which a test can cut and mend."""

import contextlib
import socket
import threading


class Relay:
    def __init__(self, target):
        host, port = target.rsplit(":", 1)
        self.target = (host, int(port))
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.lock = threading.Lock()
        self.sockets = set()
        self.is_cut = False

    def __enter__(self):
        threading.Thread(target=self.accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.cut()
        hang_up(self.listener)
        self.listener.close()

    def cut(self):
        """Ends every connection, whatever is in flight, and turns new ones away."""
        with self.lock:
            self.is_cut = True
            hang_up(*self.sockets)

    def mend(self):
        self.is_cut = False

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.serve, args=(self.listener.accept()[0],), daemon=True).start()

    def serve(self, near):
        with near, contextlib.suppress(OSError), socket.create_connection(self.target) as far:
            with self.lock:
                if self.is_cut:
                    return
                self.sockets |= {near, far}
            answers = threading.Thread(target=copy, args=(far, near), daemon=True)
            answers.start()
            copy(near, far)
            answers.join()
            with self.lock:
                self.sockets -= {near, far}


def copy(source, sink):
    with contextlib.suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 16):
            sink.sendall(data)
    hang_up(source, sink)


def hang_up(*sockets):
    for end in sockets:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
