"""This package holds bundles, and the arithmetic that turns a face into class probabilities."""
