"""One solver, and attacks as schedules of goals for it. No attack sees ground truth."""
