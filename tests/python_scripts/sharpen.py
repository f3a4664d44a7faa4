"""Reads a buffer from many kinds of Python frame, through ctypes, which releases the interpreter's lock in a call.

Each read has a size of its own. For each size, it prints the frames that the interpreter itself gives.
"""

import ctypes
import json
import os
import sys
import threading

import tiny_cl

frames_by_size = {}


def size_of_next_read():
    size = 8 + len(frames_by_size)
    frame, frames = sys._getframe(1), []
    while frame:
        frames.append(f"{frame.f_code.co_name} ({os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno})")
        frame = frame.f_back
    frames_by_size[size] = frames
    return size


def sharpen():
    tiny_cl.read(size_of_next_read())
    for _ in range(2):
        pass
    tiny_cl.read(size_of_next_read())


def größe_λ():
    yield tiny_cl.read(size_of_next_read())


class Filter:
    def __init__(self):
        tiny_cl.read(size_of_next_read())

    def __del__(self):
        tiny_cl.read(size_of_next_read())


def drops_a_filter():
    kept = Filter()
    return kept is None


def in_a_hot_loop():
    for step in range(3000):
        if step == 2999:
            tiny_cl.read(size_of_next_read())


def until_the_interpreter_ends():
    while True:
        tiny_cl.finish()


sharpen()
list(größe_λ())
drops_a_filter()
in_a_hot_loop()
ctypes.CFUNCTYPE(None)(lambda: tiny_cl.read(size_of_next_read()))()
worker = threading.Thread(target=in_a_hot_loop)
worker.start()
worker.join()
# Each of these code objects is freed before the next is made, which then often has its address.
for cell in range(6):
    exec(compile("\n" * 100 * cell + "tiny_cl.read(size_of_next_read())", f"cell{cell}.py", "exec"))
print(json.dumps(frames_by_size))
if "daemon" in sys.argv:
    threading.Thread(target=until_the_interpreter_ends, daemon=True).start()
