"""This package renders expressions onto neutral portraits."""
