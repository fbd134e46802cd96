"""The standard labels. A bundle may carry others."""

DATASET_COLUMNS = ("path", "label", "subject", "neutral")
DATASET_TABLE = "dataset.csv"  # in a folder that `mien record` wrote
NEUTRAL = "neutral"
LABELS = (NEUTRAL, "anger", "contempt", "disgust", "fear", "happiness", "sadness", "surprise")
