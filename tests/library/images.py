"""Image files, and the diffusion filter in plain Python. An image is rows of pixels, each a tuple of samples."""

import math
import random
import struct
import zlib


def photo(width, height, channels=3):
    noise = random.Random(width)
    return [[tuple(.3 + .2 * math.sin(x / (3 + c)) * math.cos(y / 5) + .3 * (x > y) + .02 * noise.random()
                   for c in range(channels)) for x in range(width)] for y in range(height)]


def quantised(image, white):
    return [[tuple(round(min(max(sample, 0), 1) * white) for sample in pixel) for pixel in row] for row in image]


def samples_of(rows):
    return [sample for row in rows for pixel in row for sample in pixel]


def packed(order, code, rows):
    samples = samples_of(rows)
    return struct.pack(f"{order}{len(samples)}{code}", *samples)


def pfm(image, order="<"):
    kind = b"PF" if len(image[0][0]) == 3 else b"Pf"
    return b"%s\n%d %d\n%d.0\n" % (kind, len(image[0]), len(image), -1 if order == "<" else 1) + packed(
        order, "f", image[::-1])


def pfm_samples(data):
    kind, size, _, body = data.split(b"\n", 3)
    length = int(size.split()[0]) * (3 if kind == b"PF" else 1)
    samples = struct.unpack(f"<{len(body) // 4}f", body)
    return [sample for start in reversed(range(0, len(samples), length)) for sample in samples[start:start + length]]


def png_chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def png(image, bits, palette=b"", size=None):
    kind = 3 if palette else [0, 4, 2, 6][len(image[0][0]) - 1]
    rows = b"".join(b"\0" + packed(">", "B" if bits == 8 else "H", [row]) for row in image)
    header = struct.pack(">IIBBBBB", *(size or (len(image[0]), len(image))), bits, kind, 0, 0, 0)
    return (b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", header) + (png_chunk(b"PLTE", palette) if palette else b"")
            + png_chunk(b"IDAT", zlib.compress(rows)) + png_chunk(b"IEND", b""))


def tiff(image, code, order="<", tile=None, separate=False, more=None):
    """A deflated TIFF, in strips of 4 rows or in square tiles. `more` has further tags, each a list of numbers."""
    height, width, channels = len(image), len(image[0]), len(image[0][0])
    across, down = (tile, tile) if tile else (width, 4)
    planes = [slice(c, c + 1) for c in range(channels)] if separate else [slice(None)]
    blocks = [zlib.compress(packed(order, code, [[image[min(y, height - 1)][min(x, width - 1)][plane]
                                                  for x in range(left, left + across)]
                                                 for y in range(top, top + down) if tile or y < height]))
              for plane in planes for top in range(0, height, down) for left in range(0, width, across)]
    offsets = [8 + sum(map(len, blocks[:index])) for index in range(len(blocks))]
    lengths = list(map(len, blocks))
    tags = {256: [width], 257: [height], 258: [8 * struct.calcsize(code)] * channels, 259: [8],
            262: [2 if channels > 2 else 1], 277: [channels], 284: [2 if separate else 1],
            339: [3 if code in "fd" else 1] * channels}
    tags |= {322: [tile], 323: [tile], 324: offsets, 325: lengths} if tile else {273: offsets, 278: [4], 279: lengths}
    tags |= ({338: [2]} if channels % 2 == 0 else {}) | (more or {})
    body, entries = b"".join(blocks), b""
    for tag, values in sorted(tags.items()):
        entries += struct.pack(order + "HHII", tag, 4, len(values), values[0] if len(values) == 1 else 8 + len(body))
        body += struct.pack(f"{order}{len(values)}I", *values)
    return ((b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, 8 + len(body)) + body
            + struct.pack(order + "H", len(tags)) + entries + bytes(4))


def around(plane, x, y, spacing, reach):
    steps = [spacing * step for step in range(-reach, reach + 1)]
    rows = [plane[min(max(y + step, 0), len(plane) - 1)] for step in steps]
    return [[row[min(max(x + step, 0), len(row) - 1)] for step in steps] for row in rows]


def flow(taps, edge):
    (nw, n, ne), (w, c, e), (sw, s, se) = taps
    dx, dy = (e - w) / 2, (s - n) / 2
    dxx, dyy, dxy = e + w - 2 * c, s + n - 2 * c, (nw + se - ne - sw) / 4
    return dxx + dyy - (dx * dx * dxx + 2 * dx * dy * dxy + dy * dy * dyy) / (edge ** 2 + dx * dx + dy * dy)


def diffuse_once(plane, scales, contrast, sharpen, edge, scale=0):
    if scale == scales:
        return plane
    spline = [1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16]

    def each(value):
        return [[value(x, y) for x in range(len(plane[0]))] for y in range(len(plane))]

    def merged(x, y):
        low, high = around(coarse, x, y, 2 ** scale, 1), around(detail, x, y, 2 ** scale, 1)
        energy = sum(tap ** 2 for row in high for tap in row) / 9
        step = contrast * flow(low, edge) + sharpen / 2 ** scale * flow(high, edge)
        return low[1][1] + high[1][1] - step / 8 / (1 + energy / edge ** 2)

    blur = each(lambda x, y: sum(down * across * tap for down, row in zip(spline, around(plane, x, y, 2 ** scale, 2))
                                 for across, tap in zip(spline, row)))
    detail = each(lambda x, y: plane[y][x] - blur[y][x])
    coarse = diffuse_once(blur, scales, contrast, sharpen, edge, scale + 1)
    return each(merged)


def diffused_samples(image, iterations, **settings):
    planes = [[[pixel[channel] for pixel in row] for row in image] for channel in range(len(image[0][0]))]
    for _ in range(iterations):
        planes = [diffuse_once(plane, **settings) for plane in planes]
    return samples_of([zip(*rows) for rows in zip(*planes)])
