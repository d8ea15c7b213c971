"""JSON messages between our own processes."""

import json
import os
import select
import socket
from collections.abc import Sequence
from typing import Any

_HEADER_BYTES = 4
_MAX_FILES = 3


class Channel:
    """Nothing is read ahead, so `select` tells truly whether a message waits."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(True)
        self._socket = end

    @classmethod
    def from_stdin(cls) -> "Channel":
        """The channel that a child is given as its standard input, which then reads as empty."""
        channel = cls(socket.socket(fileno=os.dup(0)))
        with open(os.devnull) as empty:  # noqa: PTH123
            os.dup2(empty.fileno(), 0)
        return channel

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def send(self, kind: str, body: Any = None, files: Sequence[int] = ()) -> None:
        """A message to a process that has gone is dropped; the next `receive` says so."""
        text = json.dumps([kind, body]).encode()
        data = len(text).to_bytes(_HEADER_BYTES) + text
        try:
            sent = socket.send_fds(self._socket, [data], files) if files else 0
            if sent < len(data):
                self._socket.sendall(data[sent:])
        except ConnectionError:
            pass

    def receive(self) -> tuple[str, Any, list[int]]:
        """A message's kind, body and open files. The kind is "gone" once the other end is."""
        try:
            start, files, _, _ = socket.recv_fds(self._socket, 1, _MAX_FILES)
            size = int.from_bytes(start + self._read(_HEADER_BYTES - 1))
            kind, body = json.loads(self._read(size))
        except ConnectionError:
            return "gone", None, []
        for file in files:
            os.set_inheritable(file, False)
        return kind, body, files

    def _read(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            if not (more := self._socket.recv(size - len(data))):
                raise ConnectionError
            data += more
        return data


def readable(sources: Sequence[Any], seconds: float) -> list[Any]:
    """Those of the sources that can be read, as soon as there are any or the time is up."""
    # Unlike `select`, `poll` takes file descriptors above 1023.
    poll = select.poll()
    for source in sources:
        poll.register(source, select.POLLIN)
    ready = dict(poll.poll(1000 * seconds))
    return [source for source in sources if source.fileno() in ready]
