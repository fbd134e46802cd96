"""Stands in for hri_msgs, which no registry offers built. Real rclpy carries each message as JSON in a String.

The fields, their types and the words are those of its ROS 2 definitions.
"""

import json
from array import array

from std_msgs.msg import Header, String

WORDS = (
    "neutral angry sad happy surprised disgusted scared pleading vulnerable despaired guilty disappointed embarrassed "
    "horrified skeptical annoyed furious suspicious rejected bored tired asleep confused amazed excited"
)


def _message(**types):
    def make(self, header, **fields):
        assert isinstance(header, Header) and all(isinstance(fields[name], types[name]) for name in fields)
        fields = {name: array("f", [value])[0] if isinstance(value, float) else value for name, value in fields.items()}
        stamp_s = header.stamp.sec + header.stamp.nanosec / 1e9
        String.__init__(self, data=json.dumps(fields | {"stamp_s": stamp_s, "frame_id": header.frame_id}))

    # The C converter checks the class by its name.
    return type(String)("String", (String,), {"__init__": make, "__module__": String.__module__})


IdsList = _message(ids=list)
NormalizedRegionOfInterest2D = _message(xmin=float, ymin=float, xmax=float, ymax=float, c=float)
Expression = _message(expression=str, valence=float, arousal=float, confidence=float)
for word in WORDS.split():
    setattr(Expression, word.upper(), word)
