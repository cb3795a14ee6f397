"""Storage of X behind one narrow interface, and the one place that standardises it."""
