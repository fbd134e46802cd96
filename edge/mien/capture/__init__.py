"""Sources turn files and cameras into frames."""
