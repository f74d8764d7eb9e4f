"""OpenCV finds the GPU by itself, and runs operations on a UMat there.

pip install opencv-python-headless
softwarp run -- python edges.py
"""

import sys
from typing import Any

import cv2
import numpy as np


def edges(picture: Any) -> Any:
    """Takes an array or a UMat, and gives the same kind."""
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    return cv2.Sobel(cv2.medianBlur(grey, 3), cv2.CV_32F, 1, 0)


def main() -> None:
    if not cv2.ocl.useOpenCL():
        sys.exit("OpenCV found no GPU")
    picture: Any = np.random.default_rng(1).integers(0, 256, (240, 320, 3), dtype=np.uint8)
    np.testing.assert_allclose(edges(cv2.UMat(picture)).get(), edges(picture), atol=4)
    print(f"{cv2.ocl.Device.getDefault().name()} agrees with the host")


if __name__ == "__main__":
    main()
