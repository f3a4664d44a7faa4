"""Generates the inputs of darktable.sh: an image, and a sidecar file that turns on "diffuse or sharpen".

    darktable_input.py IMAGE.pfm SIDECAR.xmp WIDTH HEIGHT RADIUS CENTER ITERATIONS
"""

import importlib
import struct
import sys
from pathlib import Path

# Imported by name, so that type checking does not need the library.
np = importlib.import_module("numpy")

SIDECAR = """<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:darktable="http://darktable.sf.net/" darktable:xmp_version="5"
 darktable:raw_params="0" darktable:auto_presets_applied="1" darktable:history_end="1" darktable:iop_order_version="2">
<darktable:history><rdf:Seq><rdf:li darktable:num="0" darktable:operation="diffuse" darktable:enabled="1"
 darktable:modversion="2" darktable:params="{parameters}" darktable:multi_name="" darktable:multi_priority="0"/>
</rdf:Seq></darktable:history></rdf:Description></rdf:RDF></x:xmpmeta>"""


def write_image(path: Path, width: int, height: int) -> None:
    y, x = np.ogrid[:height, :width]
    planes = [(.3 + .2 * np.sin(x / k) * np.cos(y / (k + 9))).astype("<f4") for k in (17, 31, 57)]
    with path.open("wb") as file:
        file.write(b"PF\n%d %d\n-1.0\n" % (width, height))
        np.stack(planes, -1).tofile(file)


def write_sidecar(path: Path, radius: int, center: int, iterations: int) -> None:
    # The module's parameters: iterations, sharpness, radius, regularization, variance, four anisotropies,
    # threshold, four speeds and centre.
    parameters = struct.pack("<ifi11fi", iterations, 0, radius, 1, 1, -2.5, 0, 0, -2.5, 0, -.5, 0, 0, -.5, center)
    path.write_text(SIDECAR.format(parameters=parameters.hex()))


def main() -> None:
    if len(sys.argv) != 8:
        sys.exit(__doc__)
    width, height, radius, center, iterations = map(int, sys.argv[3:])
    write_image(Path(sys.argv[1]), width, height)
    write_sidecar(Path(sys.argv[2]), radius, center, iterations)


if __name__ == "__main__":
    main()
