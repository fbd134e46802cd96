"""Datasets, synthesis, training and evaluation."""
