"""Design diagnostics, oracle quantities and closed forms."""

from threshlasso.theory.constants import (
    coherence,
    irrepresentable,
    restricted_eigenvalue,
    restricted_isometry,
    sparse_eigenvalues,
)
from threshlasso.theory.diagnosis import diagnose
from threshlasso.theory.interval import Interval
from threshlasso.theory.nested import nested_g0, penalty_for_chance, true_model_chance
from threshlasso.theory.oracle import (
    detection_limit,
    essential_sparsity,
    guarantees,
    ideal_risk,
    loss_ratio,
    loss_split,
)

__all__ = [
    "Interval",
    "coherence",
    "detection_limit",
    "diagnose",
    "essential_sparsity",
    "guarantees",
    "ideal_risk",
    "irrepresentable",
    "loss_ratio",
    "loss_split",
    "nested_g0",
    "penalty_for_chance",
    "restricted_eigenvalue",
    "restricted_isometry",
    "sparse_eigenvalues",
    "true_model_chance",
]
