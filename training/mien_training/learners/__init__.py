"""This package fits the classifiers that a branch can have. Only those that need torch import it."""
