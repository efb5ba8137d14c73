"""A TCP relay on loopback, which a test can cut and mend."""

import contextlib
import math
import socket
import threading


class Relay:
    def __init__(self, target, cut_after=math.inf, cuts=1):
        """So many times, it ends a connection by itself once that has carried `cut_after` bytes one way."""
        self.cut_after, self.cuts = cut_after, cuts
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
            answers = threading.Thread(target=self.copy, args=(far, near), daemon=True)
            answers.start()
            self.copy(near, far)
            answers.join()
            with self.lock:
                self.sockets -= {near, far}

    def copy(self, source, sink):
        carried = 0
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                carried += len(data)
                if carried > self.cut_after and self.cuts > 0:
                    self.cuts -= 1
                    break
                sink.sendall(data)
        hang_up(source, sink)


def hang_up(*sockets):
    for end in sockets:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
