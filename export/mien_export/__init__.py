"""Conversion of trained and third-party models into what the daemon runs, checked against their sources."""
