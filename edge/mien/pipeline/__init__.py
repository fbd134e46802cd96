"""The only path from a frame to a result."""
