"""The ROS 2 nodes: the only package that imports rclpy."""

import ctypes
import os
import platform

# A robot's cores are shared. Before they load, tell the numerical libraries not to start a thread for each.
for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(_name, "1")

# glibc would give each frame's buffers back to the kernel, and faulting them in again takes as long as the frame.
if platform.libc_ver()[0] == "glibc":
    for _setting, _value in ((-3, 32 << 20), (-1, 96 << 20), (-8, 1)):  # mmap threshold, trim threshold, arenas
        ctypes.CDLL(None).mallopt(_setting, _value)
