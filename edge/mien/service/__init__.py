"""The daemon: cameras, their supervision, and health."""
