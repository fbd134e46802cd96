"""Readers of data layouts."""
