"""Small valid inputs for each parser to start from."""

import gzip
import json
import struct
import zlib
from pathlib import Path

from recording_file import (BLOCKS, FIXTURES, FORMAT_1, FORMAT_1_SHARING, FORMAT_2, FUNCTIONS, MANIFEST, chunks_of,
                            content_of)

IMPORTS = FIXTURES / "imports"
FOUND = Path(__file__).resolve().parent / "found"

CHANNELS = b"""#pragma OPENCL EXTENSION cl_intel_channels : enable
channel float4 links[4][2] __attribute__((depth(8))), last; /* a comment */
#define PUT(x) write_channel_intel(last, x) \\
  + 1
__attribute__((autorun)) kernel void stage(global float4* out) { // "text"
  for (int i = 0; i < 4; ++i) { if (i == '}') return; out[i] = read_channel_nb_intel(links[i][i % 2], &ok); }
}
"""
FIGURES = "".join(f"{name}=1\n" for name in (
    "wait_cpu_percent waits_spin release_waits round_trip_ns launch_ns pageable_write_bytes_per_s "
    "pageable_read_bytes_per_s pinned_write_bytes_per_s pinned_read_bytes_per_s small_allocation_ns "
    "large_allocation_ns small_reuse_ns").split()).encode()


def recordings(files):
    """Yields the manifest, and one process's blocks."""
    for file in files:
        manifest = content_of(file, MANIFEST)
        yield from ((manifest, content) for _, kind, content in chunks_of(file.read_bytes()) if kind == BLOCKS)


def with_few_places(manifest):
    """Small inputs are quicker, and more of their mutations matter."""
    whole = json.loads(manifest)
    return json.dumps(whole | {"places": dict(list(whole["places"].items())[:2])}).encode()


def with_few_functions(table):
    apis = json.loads(table)["apis"]
    shortened = [api | {key: api[key][:3] for key in ("functions", "statuses")} for api in apis]
    return json.dumps({"apis": shortened}).encode()


def imports():
    files = {path.name: path.read_bytes() for path in sorted(IMPORTS.iterdir())}
    return [*files.values(), files["slow-stage.mon"] + b"\f" + files["slow-stage.xml"],
            files["streams.csv"].decode().encode("utf-16")]


def png():
    def part(name, data):
        return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
    return (b"\x89PNG\r\n\x1a\n" + part(b"IHDR", struct.pack(">IIBBBBB", 2, 2, 8, 2, 0, 0, 0))
            + part(b"IDAT", zlib.compress(bytes(14))) + part(b"IEND", b""))


def tiff(layout):
    tags = sorted({256: 2, 257: 2, 258: 8, 259: 1, 262: 1, 277: 1, 284: 1, **layout}.items())
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags)
    return b"II*\0" + struct.pack("<I", 264) + bytes(256) + struct.pack("<H", len(tags)) + entries + bytes(4)


def volumes():
    nrrd = b"NRRD0004\ntype: short\ndimension: 3\nsizes: 2 2 2\nendian: big\n"
    meta = b"NDims = 3\nDimSize = 2 2 2\nElementType = MET_FLOAT\nElementSpacing = 1 2 3\nOffset = 0 0 1\n"
    return [nrrd + b"space directions: (1,0,0) (0,2,0) (0,0,3)\nspace origin: (1,2,3)\nencoding: raw\n\n" + bytes(16),
            nrrd + b"spacings: 1 1 2\nbyte skip: 1\nencoding: gzip\n\n" + gzip.compress(bytes(17), mtime=0),
            nrrd + b"line skip: 1\nencoding: ascii\n\nskipped\n1 2 3 4 5 6 7 -8\n",
            nrrd + b"encoding: raw\ndata file: slice%03d.raw 1 2 1\n",
            meta + b"TransformMatrix = 1 0 0 0 1 0 0 0 1\nHeaderSize = -1\nElementDataFile = LOCAL\n" + bytes(32),
            meta + b"CompressedData = True\nElementDataFile = LOCAL\n" + zlib.compress(bytes(32)),
            meta + b"ElementDataFile = LIST\na.raw\nb.raw\n"]


def seeds(more_recordings=()):
    """By parser. Inputs that once showed a bug are among them."""
    parts = [(with_few_places(manifest), blocks) for manifest, blocks in recordings([FORMAT_2, *more_recordings])]
    linker_cache = b"glibc-ld.so.cache1.1" + struct.pack("<I24x3I12x", 1, 0, 72, 72) + b"libOpenCL.so.1\0"
    made = {"container": [fixture.read_bytes() for fixture in (FORMAT_1, FORMAT_1_SHARING, FORMAT_2)],
            "records": [manifest + b"\0" + blocks for manifest, blocks in parts],
            "old-records": [with_few_places(manifest) + b"\0" + blocks for manifest, blocks in recordings([FORMAT_1])],
            "manifest": [parts[0][0], with_few_places(content_of(FORMAT_1, MANIFEST))],
            "functions": [with_few_functions(content_of(FORMAT_2, FUNCTIONS))],
            "import": imports(),
            "channels": [CHANNELS],
            "image": [b"PF\n2 1\n-1.0\n" + bytes(24), b"Pf\r\n1 2\r\n1\r\n" + bytes(8), png(),
                      tiff({273: 8, 278: 2, 279: 4}), tiff({322: 16, 323: 16, 324: 8, 325: 256})],
            "volume": volumes(),
            "small": [FIGURES, b"1.5GiB", b"12 (a name) S" + b" 4096" * 49, linker_cache,
                      b"hand-overs:GLX 960000 430000\n", b"MemAvailable: 8 kB\nSwapFree: 1 kB\n", b"0::/outer/inner\n",
                      b"\4\0\0\0\4\0\0\0\3\0\0\0GNU\0abcd"]}
    return {parser: inputs + [path.read_bytes() for path in sorted(FOUND.glob(f"{parser}-*"))]
            for parser, inputs in made.items()}
