"""From what users pass as X to a design."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threshlasso.design.base import Design
from threshlasso.design.dense import DenseDesign
from threshlasso.errors import InputError


def as_design(X: Any) -> Design:
    """Wrap an array, a data frame or a sparse matrix, without copying where its layout allows."""
    design = _wrap(X)
    for count, unit in zip(design.shape, ("sample", "feature"), strict=True):
        if count == 0:
            raise InputError(
                f"X has 0 {unit}(s) (shape={design.shape}) while a minimum of 1 is required."
            )
    return design


def real_array(values: Any, label: str) -> NDArray[Any]:
    """`values` as an array of some real type."""
    if np.ma.is_masked(values):
        raise InputError(f"{label} has masked entries. Drop or impute them first.")
    array = np.asarray(values)
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported: {label} must be real.")
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind != "O":
        raise InputError(f"{label} must hold numbers, not strings or dates (dtype {array.dtype}).")
    try:
        return array.astype(np.float64)
    except ValueError as error:
        raise InputError(f"{label} must hold numbers: {error}.") from None


def _wrap(X: Any) -> Design:
    if isinstance(X, Design):
        return X
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X):
        from threshlasso.design.sparse import SparseDesign

        return SparseDesign(X)
    if hasattr(X, "columns"):
        from threshlasso.design.frames import frame_design

        return frame_design(X)
    array = real_array(X, "X")
    if array.ndim != 2:
        raise InputError(
            f"X must be a table of samples by variables, but has {array.ndim} dimension(s). "
            "Reshape your data: X.reshape(-1, 1) for one variable, X.reshape(1, -1) for one sample."
        )
    return DenseDesign(array)
