"""Thin scikit-learn classes around the functions of the lower layers."""
