"""Everyday CUDA programs in Python. Each prints its loop's wall time, its CPU time and a hash of its result.

    cuda_programs.py torch|cupy|jax
"""

import hashlib
import sys
import time
from typing import Any, Callable

from required_modules import require_module

np = require_module("numpy", "pip install numpy")


def timed(name: str, step: Callable[[], Any], rounds: int) -> None:
    result = step()
    wall, cpu = time.monotonic(), time.process_time()
    for _ in range(rounds):
        result = step()
    wall, cpu = time.monotonic() - wall, time.process_time() - cpu
    digest = hashlib.md5(np.ascontiguousarray(result)).hexdigest()[:12]
    print(f"{name:<18} {wall:7.3f} s, CPU {cpu:7.3f} s", digest, flush=True)


def run_torch(image: Any) -> None:
    torch = require_module("torch", "pip install torch")
    torchvision = require_module("torchvision", "pip install torchvision")
    torch.manual_seed(0)

    def blur() -> Any:
        planes = torch.from_numpy(image).cuda().permute(2, 0, 1)
        return torch.nn.functional.avg_pool2d(planes, 5, 1, 2).cpu().numpy()

    timed("torch filter", blur, 6)
    # The network has random weights, so nothing is downloaded.
    network, batch = torchvision.models.resnet50().cuda().eval().half(), torch.rand(256, 3, 224, 224)
    with torch.no_grad():
        timed("torch resnet50", lambda: network(batch.cuda().half()).float().cpu().numpy(), 20)
    matrix = torch.rand(8192, 8192, device="cuda")
    timed("torch matmul+item", lambda: np.float32((matrix @ matrix)[0, 0].item()), 40)
    vector = torch.rand(16, device="cuda")
    timed("torch tiny", lambda: [vector.add_(1) for _ in range(1000)][0].cpu().numpy(), 50)


def run_cupy(image: Any) -> None:
    cupy = require_module("cupy", "pip install cupy-cuda12x")
    ndimage = require_module("cupyx.scipy.ndimage", "pip install cupy-cuda12x")
    timed("cupy filter", lambda: ndimage.gaussian_filter(cupy.asarray(image), (2, 2, 0)).get(), 6)


def run_jax(image: Any) -> None:
    jnp = require_module("jax.numpy", "pip install 'jax[cuda12]'")
    timed("jax filter", lambda: np.asarray(jnp.sqrt(jnp.asarray(image))), 6)


def main() -> None:
    programs = {"torch": run_torch, "cupy": run_cupy, "jax": run_jax}
    if len(sys.argv) != 2 or sys.argv[1] not in programs:
        sys.exit(__doc__)
    programs[sys.argv[1]](np.random.default_rng(0).random((4000, 6000, 3), dtype=np.float32))


if __name__ == "__main__":
    main()
