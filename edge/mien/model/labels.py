"""The standard labels. A bundle may carry others."""

NEUTRAL = "neutral"
LABELS = (NEUTRAL, "anger", "contempt", "disgust", "fear", "happiness", "sadness", "surprise")
