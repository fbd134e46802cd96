"""Which measurement is whose, how long a track lives, and when to measure next. It holds no network or image."""
