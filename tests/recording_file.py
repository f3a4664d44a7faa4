"""Takes a .bst file apart and puts one together, as docs/format.md describes it."""

import ctypes
import struct
from pathlib import Path

FIXTURES = Path(__file__).resolve().parent / "fixtures"
FORMAT_1, FORMAT_1_SHARING, FORMAT_2 = (FIXTURES / f"format-{name}.bst" for name in ("1", "1-sharing", "2"))
FORMAT_2_WINDOWS = FIXTURES / "format-2-windows.bst"
FORMAT_2_CUDA = FIXTURES / "format-2-cuda.bst"
VERSION = 2
MANIFEST, BLOCKS, END, FUNCTIONS = 1, 2, 3, 4
FILE_HEADER = b"\x89BST\r\n\x1a\n" + struct.pack("<II", VERSION, 0)
CHUNK_HEADER = struct.Struct("<IIII")

zstd = ctypes.CDLL("libzstd.so.1")


def convert(function, data, room, *more):
    result = ctypes.create_string_buffer(room)
    size = function(result, ctypes.c_size_t(room), data, ctypes.c_size_t(len(data)), *more)
    assert size >= 0
    return result.raw[:size]


def chunks_of(file):
    """Yields the offset, type and content of each."""
    offset = len(FILE_HEADER)
    while offset < len(file):
        kind, _, packed_size, size = CHUNK_HEADER.unpack_from(file, offset)
        frame = file[offset + CHUNK_HEADER.size:][:packed_size]
        yield offset, kind, convert(zstd.ZSTD_decompress, frame, size)
        offset += CHUNK_HEADER.size + packed_size


def content_of(path, kind):
    """The content of the file's first chunk of that type."""
    return next(content for _, found, content in chunks_of(path.read_bytes()) if found == kind)


def chunk(kind, content, least_size=0):
    frame = convert(zstd.ZSTD_compress, content, len(content) + 1024, 1).ljust(least_size, b"\0")
    return CHUNK_HEADER.pack(kind, 0, len(frame), len(content)) + frame
