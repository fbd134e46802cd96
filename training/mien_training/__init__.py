"""This package reads datasets, renders synthetic faces, and trains and evaluates models."""
