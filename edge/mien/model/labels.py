"""These are the standard labels. A bundle may carry others."""

DATASET_COLUMNS = ("path", "label", "subject", "neutral")
DATASET_TABLE = "dataset.csv"  # `mien record` writes this file into its folder.
NEUTRAL = "neutral"
LABELS = (NEUTRAL, "anger", "contempt", "disgust", "fear", "happiness", "sadness", "surprise")
