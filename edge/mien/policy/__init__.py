"""Observations and time go in; labels and events come out. It reads no pixels, runs no network and has no clock."""
