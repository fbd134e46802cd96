"""mien's words in those of ROS4HRI (REP-155)."""

EXPRESSIONS = {
    "anger": "angry",
    "disgust": "disgusted",
    "fear": "scared",
    "happiness": "happy",
    "sadness": "sad",
    "surprise": "surprised",
}


def expression(label: str | None, message_type: type) -> str:
    """Empty where the message type has no such word: for no label, for contempt, and for most of a user's own."""
    word = EXPRESSIONS.get(label or "", label or "")
    return word if getattr(message_type, word.upper(), None) == word else ""


def face_id(run_id: str, face: int) -> str:
    """It is part of a topic's name, so it starts with a letter; and a restarted daemon's numbers start again."""
    return f"f{face}_{run_id[:5]}"
