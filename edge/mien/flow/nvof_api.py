"""The NVIDIA Optical Flow C API, version 2.0, through ctypes. Later drivers keep to it when asked."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, Structure, c_char_p, c_int, c_uint32, c_uint64, c_void_p

from mien.errors import MienError

LIBRARY = "libnvidia-opticalflow.so.1"
VERSION = 0x20
MODE_FLOW, PERF_MEDIUM = 1, 10
USAGE_INPUT, USAGE_OUTPUT = 1, 2
FORMAT_GREY, FORMAT_SHORT2 = 1, 5
DEVICE_POINTER = 2
CAP_GRIDS, CAP_MIN_WIDTH, CAP_MIN_HEIGHT, CAP_MAX_WIDTH, CAP_MAX_HEIGHT = 0, 4, 5, 6, 7
STATUSES = {
    1: "optical flow is not available",
    2: "unsupported device",
    3: "no device",
    4: "bad pointer",
    5: "bad parameter",
    6: "bad call",
    7: "bad version",
    8: "out of memory",
    9: "not initialised",
    10: "unsupported feature",
}


def _words(names: str) -> list[tuple[str, type]]:
    return [(name, c_uint32) for name in names.split()]


def _pointers(names: str) -> list[tuple[str, type]]:
    return [(name, c_void_p) for name in names.split()]


class Init(Structure):
    _fields_ = (
        *_words("width height out_grid hint_grid mode perf_level external_hints output_cost"),
        *_pointers("private"),
        *_words("disparity_range enable_roi"),
    )


class Descriptor(Structure):
    _fields_ = _words("width height usage format")


class Strides(Structure):
    _fields_ = _words("x0 y0 x1 y1 x2 y2 planes")  # The strides are in bytes.


class Inputs(Structure):
    _fields_ = (
        *_pointers("input_frame reference_frame hints"),
        *_words("disable_temporal_hints padding"),
        *_pointers("private"),
        *_words("padding2 roi_count"),
        *_pointers("rois"),
    )


class Outputs(Structure):
    _fields_ = _pointers("vectors costs private")


class Functions(Structure):
    _fields_ = (
        ("create", CFUNCTYPE(c_int, c_void_p, POINTER(c_void_p))),
        ("init", CFUNCTYPE(c_int, c_void_p, POINTER(Init))),
        ("create_buffer", CFUNCTYPE(c_int, c_void_p, POINTER(Descriptor), c_int, POINTER(c_void_p))),
        ("buffer_array", CFUNCTYPE(c_void_p, c_void_p)),
        ("buffer_address", CFUNCTYPE(c_uint64, c_void_p)),
        ("buffer_strides", CFUNCTYPE(c_int, c_void_p, POINTER(Strides))),
        ("set_streams", CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p)),
        ("execute", CFUNCTYPE(c_int, c_void_p, POINTER(Inputs), POINTER(Outputs))),
        ("destroy_buffer", CFUNCTYPE(c_int, c_void_p)),
        ("destroy", CFUNCTYPE(c_int, c_void_p)),
        ("last_error", CFUNCTYPE(c_int, c_void_p, c_char_p, POINTER(c_uint32))),
        ("caps", CFUNCTYPE(c_int, c_void_p, c_int, POINTER(c_uint32), POINTER(c_uint32))),
    )


def load() -> Functions:
    try:
        library = ctypes.CDLL(LIBRARY)
    except OSError as error:
        raise MienError(
            f"{LIBRARY} does not load; it comes with the driver of a Thor or a discrete GPU, and an Orin uses vpi"
        ) from error
    functions = Functions()
    if status := library.NvOFAPICreateInstanceCuda(VERSION, ctypes.byref(functions)):
        raise MienError(f"the driver refuses NVOF 2.0 ({STATUSES.get(status, status)}); upgrade the NVIDIA driver")
    return functions
