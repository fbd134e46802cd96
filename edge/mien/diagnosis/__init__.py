"""Checking and timing this machine."""
