"""The bundled synthetic clip: one face at rest, smiling, at rest, surprised and at rest, at 640x480."""

from pathlib import Path

CLIP = Path(__file__).with_name("demo.mp4")
