"""In a new network namespace: brings loopback up, and runs the command that follows."""

import fcntl
import socket
import struct
import subprocess
import sys

SET_FLAGS, UP = 0x8914, 1

if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
    sys.exit(subprocess.call(sys.argv[1:]))
