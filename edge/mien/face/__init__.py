"""Finding, measuring, aligning and following faces."""
