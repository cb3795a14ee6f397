"""Compiled loops on arrays and scalars. The only importer of Numba."""
