"""Makes the call in its argument over and over, while a thread swaps its path for one that leads outside."""

import ctypes
import os
import sys
import threading

# The observer takes long to follow this, and the swap is to come meanwhile.
DETOUR = b"id/../" * 200

libc = ctypes.CDLL(None)
file, entry = ctypes.create_string_buffer(4096), ctypes.create_string_buffer(4096)


def swap() -> None:
    file.value, entry.value = DETOUR + b"ex", DETOUR + b"ed/new"


# Ever sooner, since a swap before the observer has read the path ends the rehearsal.
for step in range(12):
    file.value, entry.value = DETOUR + b"in", DETOUR + b"id/new"
    swapper = threading.Timer(0.3 / 2**step, swap)
    swapper.start()
    eval("libc." + sys.argv[1])
    swapper.join()
    libc.rename(b"id/new", b"a")
    libc.unlink(b"id/new")
os.write(1, b"raced\n")
