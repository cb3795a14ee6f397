"""Optimisation only, on a standardised problem and with no view of its storage."""
