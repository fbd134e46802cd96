"""This package holds the short loop that joins perception, tracking and the policy, and the ways of running it."""
