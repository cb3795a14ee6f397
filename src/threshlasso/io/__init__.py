"""Files to a design with names, and saved models."""
