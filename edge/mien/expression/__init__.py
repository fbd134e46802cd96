"""From per-frame probabilities to settled labels. No I/O: callers pass the time in."""
