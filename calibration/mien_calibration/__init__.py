"""This package fits what a bundle keeps from validation data: ranges, temperatures, weights and thresholds."""
