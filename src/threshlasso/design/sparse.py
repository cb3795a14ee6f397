"""A SciPy sparse matrix, never made dense."""

from typing import Any

import numpy as np
from scipy import sparse

from threshlasso._typing import Floats, Ints
from threshlasso.design.base import Design, Sweep


class SparseDesign(Design):
    def __init__(self, matrix: Any) -> None:
        self.matrix = sparse.csc_array(matrix, dtype=np.float64)
        self.shape = matrix.shape

    def sweep(self, vectors: Floats, weights: Floats) -> Sweep:
        return Sweep(vectors @ self.matrix, weights @ self.matrix.power(2))

    def columns(self, index: Ints) -> Floats:
        return np.ascontiguousarray(self.matrix[:, index].toarray().T)
