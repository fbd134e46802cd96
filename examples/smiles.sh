#!/bin/sh
# Print a line for each smile. This needs socat and jq.
socat -u "UNIX-CONNECT:${MIEN_SOCKET:-/run/mien/events.sock}" - | jq --unbuffered -r 'select(.type == "expression" and .label == "happiness") | "face \(.face) smiles"'
