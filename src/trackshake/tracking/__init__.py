"""One array engine, the presets that make it each published tracker, and outside trackers."""
