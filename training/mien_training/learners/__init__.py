"""The classifiers that a branch can have. Only those that need torch import it."""
