"""Bundles, and the arithmetic that turns a face into class probabilities."""
