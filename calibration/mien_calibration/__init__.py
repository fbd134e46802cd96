"""Measurements on validation data that a bundle keeps: ranges, temperatures, weights, thresholds."""
