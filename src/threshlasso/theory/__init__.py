"""Design diagnostics, oracle quantities and closed forms."""
