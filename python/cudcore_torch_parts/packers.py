"""Talks to the cudcore-pack that the driver starts for a piped dump. lib/run/packer.c is its side.

The packer connects when the dump begins, gets the buffers file as a descriptor, says when that is
beside the dump, and disconnects when it ends.
"""

import os
import socket
import struct
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress

from cudcore_torch_parts.common import Buffer
from cudcore_torch_parts.listing import json_lines

CREDENTIALS = struct.Struct("iII")  # process, user and group


class Packers:
    def __init__(self) -> None:
        self.connections: list[socket.socket] = []
        self.confirmed = False  # a packer has put the buffers beside its dump
        name = f"\0cudcore-torch.{os.stat('/proc/self/ns/pid').st_ino}.{os.getpid()}"
        self.listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.listener.setblocking(False)
        self.listener.bind(name)
        self.listener.listen()

    def close(self) -> None:
        for channel in self.listener, *self.connections:
            channel.close()

    def accept(self) -> Iterator[socket.socket]:
        """Gives each new packer. Anybody may connect, but only our own user is answered."""
        with suppress(BlockingIOError):
            while True:
                packer, _ = self.listener.accept()
                peer = packer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS.size)
                if CREDENTIALS.unpack(peer)[1] == os.geteuid():
                    packer.setblocking(False)
                    self.connections.append(packer)
                    yield packer
                else:
                    packer.close()

    def read(self) -> None:
        for packer in list(self.connections):
            with suppress(BlockingIOError):
                with suppress(ConnectionResetError):
                    while packer.recv(1):
                        self.confirmed = True
                self.connections.remove(packer)
                packer.close()


def send_listings(packer: socket.socket, versions: Iterable[list[Buffer]]) -> None:
    """The packer keeps the last file that has arrived, even if this process is killed meanwhile."""
    try:
        for buffers in versions:
            with tempfile.TemporaryFile() as file:
                file.write(json_lines(buffers))
                file.flush()
                rights = socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", file.fileno())
                packer.sendmsg([b"1"], [rights], socket.MSG_NOSIGNAL)
    finally:
        packer.shutdown(socket.SHUT_WR)
