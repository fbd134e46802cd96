"""Greet each person once, when they have smiled for a second. This polls, as a fixed-rate control loop would."""

import time

import mien

greeted: set[int] = set()
with mien.subscribe() as events:
    while not events.ended:
        greeted -= {event.face for event in events.poll() if event.type == "face_lost"}
        for face in events.state.faces.values():
            if face.label == "happiness" and face.held_s >= 1 and face.face not in greeted:
                greeted.add(face.face)
                print(f"Hello, face {face.face}!", flush=True)
        time.sleep(0.05)
