"""Simulated problems and the published studies."""
