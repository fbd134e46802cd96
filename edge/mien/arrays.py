"""The array type of every signature. Docstrings give shapes, dtypes and units."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
