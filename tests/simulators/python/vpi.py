"""The part of VPI that mien uses, with the limits that NVIDIA documents for the OFA; see simulated_gpu.

VPI has no package that installs off a Jetson, so nothing checks these names against the real ones.
"""

import enum
from contextlib import contextmanager

import numpy as np
import simulated_gpu

if not simulated_gpu.integrated():
    raise ImportError("No module named 'vpi'")

__version__ = "3.2.4"
Backend = enum.Enum("Backend", "CPU CUDA VIC OFA")
Format = enum.Enum("Format", "U8 Y8_ER Y8_ER_BL")
OptFlowQuality = enum.Enum("OptFlowQuality", "LOW MEDIUM HIGH")
_payloads = []


def _require(condition, complaint):
    if not condition:
        raise ValueError(f"VPI_ERROR_INVALID_ARGUMENT: {complaint}")


class Stream:
    def __init__(self):
        self._work = []

    def sync(self):
        while self._work:
            self._work.pop(0)()


class Image:
    def __init__(self, shape, format_, pixels=None, levels=1, stream=None):
        self._shape, self._format, self._pixels, self._levels, self._stream = shape, format_, pixels, levels, stream

    def _derive(self, format_, levels, stream, compute):
        _require(self._stream in (None, stream), "the input is being written on another stream")
        derived = Image(self._shape, format_, None, levels, stream)
        stream._work.append(lambda: setattr(derived, "_pixels", compute()))
        return derived

    def gaussian_pyramid(self, levels, *, backend, stream):
        _require(backend in (Backend.CPU, Backend.CUDA) and self._format != Format.Y8_ER_BL, "no such pyramid")
        return self._derive(self._format, levels, stream, lambda: self._pixels.copy())

    def convert(self, format_, *, backend, stream):
        _require(backend == Backend.VIC or format_ != Format.Y8_ER_BL, "only the VIC writes block-linear images")
        _require(backend != Backend.VIC or self._format != Format.U8, "the VIC does not read U8")
        return self._derive(format_, self._levels, stream, lambda: self._pixels)

    @contextmanager
    def rlock_cpu(self):
        _require(self._pixels is not None, "the image is locked by a stream")
        borrowed = self._pixels.copy()
        yield borrowed
        borrowed[:] = -1


def asimage(array, format_=Format.U8):
    _require(array.dtype == np.uint8 and array.ndim == 2 and array.flags.c_contiguous, "not a grey image")
    return Image(array.shape, format_, array)


def optflow_dense(ref, frame, *, quality, backend, stream):
    _require(backend == Backend.OFA and isinstance(quality, OptFlowQuality), "no such back end or quality")
    _require(ref._format == frame._format == Format.Y8_ER_BL, "the OFA reads only block-linear images")
    _require((ref._shape, ref._levels, ref._stream) == (frame._shape, frame._levels, stream), "the inputs differ")
    _require(1 <= ref._levels <= 7 and min(ref._shape) >> (ref._levels - 1) >= 32, "the smallest level is too small")
    _payloads.append(None)
    _require(len(_payloads) < 5000, "out of memory")
    return ref._derive(None, 1, stream, lambda: simulated_gpu.flow(ref._pixels, frame._pixels, ref._levels))


def clear_cache():
    _payloads.clear()
