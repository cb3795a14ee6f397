"""Gaussian graphical models: nodewise selection and constrained likelihood."""
