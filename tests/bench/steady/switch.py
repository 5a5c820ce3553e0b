"""A loopback port in front of the simulator that can be turned off and on, as an appliance that restarts."""

import select
import socket
import threading
from contextlib import AbstractContextManager, suppress

import harness


class Switch(AbstractContextManager):
    def __init__(self, appliance: harness.Appliance) -> None:
        self._behind = ("127.0.0.1", int(appliance.host.rpartition(":")[2]))
        self._port = harness.free_port()
        self.host = f"127.0.0.1:{self._port}"
        self.turn_on()

    def turn_on(self) -> None:
        self._off = threading.Event()
        self._thread = threading.Thread(target=self._relay, args=[socket.create_server(("127.0.0.1", self._port))])
        self._thread.start()

    def turn_off(self) -> None:
        """Closes the port and every connection."""
        self._off.set()
        self._thread.join()

    def _relay(self, listener: socket.socket) -> None:
        peers: dict[socket.socket, socket.socket] = {}
        while not self._off.is_set():
            for ready in select.select([listener, *peers], [], [], 0.05)[0]:
                if ready is listener:
                    near, far = listener.accept()[0], socket.create_connection(self._behind)
                    peers |= {near: far, far: near}
                elif ready in peers and not _forward(ready, peers[ready]):
                    peers.pop(other := peers.pop(ready)).close()
                    other.close()
        for opened in [listener, *peers]:
            opened.close()

    def __exit__(self, *_: object) -> None:
        self.turn_off()


def _forward(source: socket.socket, sink: socket.socket) -> bool:
    with suppress(OSError):
        sink.sendall(data := source.recv(1 << 16))
        return bool(data)
    return False
