"""Mesh files, their measures, and marching cubes' vertices in plain Python."""

import itertools
import math
import re
import struct
from collections import Counter


def read_ply(data):
    """Returns the positions, the normals and the triangles."""
    header, body = data.split(b"end_header\n", 1)
    count, faces = map(int, re.findall(rb"element \w+ (\d+)", header))
    vertices = list(struct.iter_unpack("<6f", body[:24 * count]))
    triangles = [face[1:] for face in struct.iter_unpack("<B3i", body[24 * count:]) if face[0] == 3]
    assert len(triangles) == faces
    return [vertex[:3] for vertex in vertices], [vertex[3:] for vertex in vertices], triangles


def read_stl(data):
    """Returns each triangle's normal and corners."""
    records = list(struct.iter_unpack("<12fH", data[84:]))
    assert len(records) == struct.unpack_from("<I", data, 80)[0]
    return [record[:3] for record in records], [(record[3:6], record[6:9], record[9:12]) for record in records]


def is_watertight(triangles):
    """True if every edge is traversed exactly once in each direction."""
    sides = Counter((triangle[index - 1], triangle[index]) for triangle in triangles for index in range(3))
    return all(start != end and count == 1 and sides[end, start] == 1 for (start, end), count in sides.items())


def dot(one, other):
    return sum(a * b for a, b in zip(one, other))


def doubled_area_vector(corners):
    u, v = ([end - start for start, end in zip(corners[0], corner)] for corner in corners[1:])
    return [u[axis - 2] * v[axis - 1] - u[axis - 1] * v[axis - 2] for axis in range(3)]


def area_and_volume(positions, triangles):
    faces = [[positions[index] for index in triangle] for triangle in triangles]
    return (sum(math.hypot(*doubled_area_vector(face)) for face in faces) / 2,
            sum(dot(face[0], doubled_area_vector(face)) for face in faces) / 6)


def points(size, start=0):
    """The grid's points, in the order in which a volume stores its samples."""
    return [point[::-1] for point in itertools.product(*(range(start, side) for side in reversed(size)))]


def crossings(samples, size, level):
    """The expected vertices: where grid edges cross the level, and half a step beyond inside samples on the border."""
    values = dict(zip(points(size), samples))
    for point in points(size, -1):
        for axis in range(3):
            first = values.get(point, math.nan)
            second = values.get(tuple(place + (index == axis) for index, place in enumerate(point)), math.nan)
            if (first >= level) != (second >= level):
                share = .5 if math.isnan(first + second) else (level - first) / (second - first)
                yield tuple(place + share * (index == axis) for index, place in enumerate(point))
