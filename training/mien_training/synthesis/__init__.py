"""Expressions rendered onto resting portraits."""
