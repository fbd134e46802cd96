"""This package scores bundles, and cross-validates recipes."""
