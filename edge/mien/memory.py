"""Files that live only in memory."""

import ctypes
import os

MFD_CLOEXEC = 1


def anonymous_file(label: str) -> int:
    """Return a new file's descriptor, for the caller to close. The file is in no folder, and goes with its last user.

    This calls the C library, because some builds of Python, such as conda-forge's, leave the call out of `os`.
    A file in /dev/shm would not do: a container has only 64 MB there.
    """
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(label.encode(), MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor
