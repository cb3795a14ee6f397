"""Statistics: thresholds, nested families, criteria, the noise level and inference."""
