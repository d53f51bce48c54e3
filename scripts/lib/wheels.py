"""Prints the folders of NVIDIA's Python wheels that hold libraries which the loader cannot find.

They are joined by colons, for LD_LIBRARY_PATH. A library of the system's is left to win.
"""

import ctypes
import sys
from pathlib import Path

LIBRARIES = ("nccl", "cublas", "cusolver", "nvrtc", "cufft")


def loads(name: str) -> bool:
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True


def main() -> None:
    # CUDA 12's wheels have a folder for each library, and 13's share nvidia/cu13.
    files = [
        file
        for packages in sys.path
        for library in LIBRARIES
        for file in sorted(Path(packages).glob(f"nvidia/*/lib/lib{library}.so.*"))
    ]
    print(":".join(dict.fromkeys(str(file.parent) for file in files if not loads(file.name))))


if __name__ == "__main__":
    main()
