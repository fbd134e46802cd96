"""Scoring bundles, and cross-validating recipes."""
