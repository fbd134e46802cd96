"""Files that live only in memory."""

import ctypes
import os

MFD_CLOEXEC = 1


def anonymous_file(label: str) -> int:
    """A descriptor that the caller closes. The file is in no folder, and is gone when its last user is.

    This calls the C library, because some builds of Python, such as conda-forge's, leave the call out of `os`.
    A file in /dev/shm would not do: a container has only 64 MB there.
    """
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(label.encode(), MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor
