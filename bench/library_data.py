"""Makes library.py's inputs, and measures scikit-image. It is a separate process, under a Python that has numpy."""

import importlib
import json
import sys
import time
from pathlib import Path
from typing import Any

np = importlib.import_module("numpy")


def image(path: str, width: str, height: str) -> None:
    """The picture that the darktable workload has."""
    y, x = np.ogrid[:int(height), :int(width)]
    planes = [.3 + .2 * np.sin(x / k).astype("f4") * np.cos(y / (k + 9)).astype("f4") for k in (17, 31, 57)]
    with open(path, "wb") as file:
        file.write(f"PF\n{width} {height}\n-1.0\n".encode())
        np.stack(planes, -1).astype("<f4", copy=False).tofile(file)


def volume(path: str, side_text: str) -> None:
    """A gyroid inside a ball, so that the surface never meets the volume's sides."""
    side = int(side_text)
    places = np.arange(side, dtype="f4") - (side - 1) / 2
    frequency = 4 * np.pi / side
    sine, cosine = np.sin(places * frequency), np.cos(places * frequency)
    with open(path, "wb") as file:
        for z in range(side):
            gyroid = sine * cosine[:, None] + sine[:, None] * cosine[z] + sine[z] * cosine
            ball = side * 15 / 32 - np.sqrt(places ** 2 + places[:, None] ** 2 + places[z] ** 2)
            np.minimum(gyroid / frequency, ball).astype("<f4").tofile(file)


def measures(vertices: Any, triangles: Any) -> dict[str, float]:
    first, second, third = (vertices[triangles[:, corner]].astype("f8") for corner in range(3))
    normals = np.cross(second - first, third - first)
    return {"triangles": len(triangles), "area": np.linalg.norm(normals, axis=1).sum() / 2,
            "volume": abs((first * normals).sum()) / 6}


def ply(path: str) -> None:
    header, body = Path(path).read_bytes().split(b"end_header\n", 1)
    count = int(header.split(b"element vertex ")[1].split()[0])
    faces = np.frombuffer(body, [("corners", "u1"), ("indices", "<i4", 3)], offset=24 * count)
    print(json.dumps(measures(np.frombuffer(body, "<f4", 6 * count).reshape(-1, 6)[:, :3], faces["indices"])))


def scikit_image(path: str, side: str) -> None:
    marching_cubes = importlib.import_module("skimage.measure").marching_cubes
    samples = np.fromfile(path, "<f4").reshape([int(side)] * 3)
    start = time.monotonic()
    vertices, triangles, _, _ = marching_cubes(samples, 0)
    print(json.dumps({"wall_s": time.monotonic() - start} | measures(vertices, triangles)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
