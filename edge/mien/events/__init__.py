"""Protocol 1: its messages, state, server and client."""
