"""Everyday CUDA programs in Python. Each prints its loop's wall time, its CPU time and a hash of its result.

    cuda_programs.py [--on-request] NAME...

A name selects every program that starts with it, as torch-tiny or cupy does. With --on-request, the script sets the
programs up, prints "ready", and then runs the loop that each line of its standard input names.
"""

import hashlib
import os
import sys
import time
from typing import Any, Callable

import torch_programs
from loop_timer import Loop
from required_modules import require_module

np = require_module("numpy", "pip install numpy")


def photo() -> Any:
    return np.random.default_rng(0).random((4000, 6000, 3), dtype=np.float32)


def cupy_filter() -> Loop:
    cupy = require_module("cupy", "pip install cupy-cuda12x")
    ndimage = require_module("cupyx.scipy.ndimage", "pip install cupy-cuda12x")
    image = photo()
    cupy.cuda.Device().synchronize()
    return Loop(6, lambda: ndimage.gaussian_filter(cupy.asarray(image), (2, 2, 0)).get())


def jax_filter() -> Loop:
    jax = require_module("jax", "pip install 'jax[cuda12]'")
    if jax.default_backend() != "gpu":
        sys.exit("JAX does not use the GPU; install it with: pip install 'jax[cuda12]'")
    image = photo()
    return Loop(6, lambda: np.asarray(jax.numpy.sqrt(jax.numpy.asarray(image))))


def numba_heat() -> Loop:
    # Some versions of numba-cuda still refer to this function, which NumPy 2.5 has removed.
    if not hasattr(np, "row_stack"):
        np.row_stack = lambda arrays: np.vstack(arrays)
    cuda = require_module("numba.cuda", "pip install numba-cuda")

    def diffuse(old: Any, new: Any) -> None:
        x, y = cuda.grid(2)
        if 0 < y < old.shape[0] - 1 and 0 < x < old.shape[1] - 1:
            new[y, x] = (old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1]) / 4

    kernel = cuda.jit(diffuse)[(64, 256), (32, 8)]
    plate = np.random.default_rng(0).random((2048, 2048), dtype=np.float32)

    def step() -> Any:
        old, new = cuda.to_device(plate), cuda.to_device(plate)
        for _ in range(200):
            kernel(old, new)
            old, new = new, old
        return old.copy_to_host()

    return Loop(12, step).compiled()


PROGRAMS: dict[str, Callable[[], Loop]] = {
    "torch-filter": lambda: torch_programs.blur(photo()), "torch-resnet50": torch_programs.resnet50,
    "torch-item": torch_programs.matmul_and_item, "torch-tiny": torch_programs.tiny_launches,
    "torch-training": lambda: torch_programs.training(64, 15),
    "torch-batch128": lambda: torch_programs.training(128, 8), "torch-loader": torch_programs.training_with_loader,
    "torch-compile": torch_programs.compiled_with_graphs, "torch-generate": torch_programs.text_generation,
    "torch-profiler": torch_programs.profiled, "cupy-filter": cupy_filter, "jax-filter": jax_filter,
    "numba-heat": numba_heat}


def run(name: str, loop: Loop) -> None:
    result = loop.step()
    wall, cpu = time.monotonic(), time.process_time()
    for _ in range(loop.rounds):
        result = loop.step()
    wall, cpu = time.monotonic() - wall, time.process_time() - cpu
    digest = hashlib.sha1(np.ravel(result, order="K")).hexdigest()[:12]
    print(f"{name:<18} {wall:.6f} s, CPU {cpu:.6f} s", digest, flush=True)


def move_to_core(turn: int) -> None:
    """A thread tends to stay on its core, and cores differ in speed. So each process has a turn on the same one."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [sorted(allowed)[turn % len(allowed)]])
    os.sched_setaffinity(0, allowed)


def main() -> None:
    names = [name for word in sys.argv[1:] for name in PROGRAMS if name.startswith(word)]
    if not names:
        sys.exit(f"{__doc__}\nThe programs are {', '.join(PROGRAMS)}.")
    if "--on-request" not in sys.argv:
        for name in names:
            run(name, PROGRAMS[name]())
        return
    loops = {name: PROGRAMS[name]() for name in names}
    print("ready", flush=True)
    for turn, name in enumerate(map(str.strip, sys.stdin)):
        move_to_core(turn)
        run(name, loops[name])


if __name__ == "__main__":
    main()
