"""The geometry of a face, the views that are cut with it, and the files of the networks that measure it."""
