"""Unsharp masking with OpenCV's UMat, as a script would do it: upload, filter and download, frame after frame.

    opencv_sharpen.py video|photo      (300 frames of 1920x1080, or 25 of 6000x4000)

Prints the loop's wall time, its CPU time and a hash of the last frame. Needs python3-opencv.
Without a GPU, set OPENCV_OPENCL_DEVICE=:CPU:0.
"""

import sys
from typing import Any

from loop_timer import time_loop
from required_modules import require_module

# Height, width and number of frames.
SIZES = {"video": (1080, 1920, 300), "photo": (4000, 6000, 25)}


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1] not in SIZES:
        sys.exit(__doc__)
    height, width, frames = SIZES[sys.argv[1]]
    cv2 = require_module("cv2", "apt-get install python3-opencv")
    np = require_module("numpy", "apt-get install python3-numpy")
    cv2.ocl.setUseOpenCL(True)
    if not cv2.ocl.useOpenCL():
        sys.exit("OpenCV finds no GPU; to use a CPU device, set OPENCV_OPENCL_DEVICE=:CPU:0")
    image = np.random.default_rng(0).integers(0, 255, (height, width, 3), dtype=np.uint8)

    def sharpen(frame: int) -> Any:
        image[0, 0, 0] = frame & 255
        source = cv2.UMat(image)
        return cv2.addWeighted(source, 1.5, cv2.GaussianBlur(source, (7, 7), 0), -0.5, 0).get()

    time_loop(cv2.ocl.Device.getDefault().name(), frames, sharpen)


if __name__ == "__main__":
    main()
