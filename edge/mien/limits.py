"""Limits that several packages share. This module imports nothing, so that the command line starts quickly."""

MAX_FACES = 16  # One camera or still has at most this many, and so every network takes a batch of this size.
