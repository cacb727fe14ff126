"""What a run has left to do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    clips: int
    clips_left: int
    clean_runs: int  # clips still to be perceived, counted once for each set of models
    attacked_runs: int
    device: str
    seconds: float  # for one process
    size: int  # bytes that the store will gain
    free: int
    notes: tuple[str, ...] = ()

    @property
    def duration(self) -> str:
        if self.seconds >= 5400:
            return f"{self.seconds / 3600:.1f} hours"
        return (
            f"{self.seconds / 60:.0f} minutes"
            if self.seconds >= 90
            else f"{max(self.seconds, 2):.0f} seconds"
        )

    @property
    def disk(self) -> str:
        return f"The store will grow by about {_bytes(self.size)}, and {_bytes(self.free)} are free."

    def __str__(self) -> str:
        if not self.clips_left:
            return "\n".join([*self.notes, f"Clips left: 0 of {self.clips}. The trackers only replay them."])
        work = (
            f"Clips left: {self.clips_left} of {self.clips}, in {self.clean_runs} clean and "
            f"{self.attacked_runs} attacked runs. One process takes about {self.duration} on {self.device}."
        )
        return "\n".join([*self.notes, work, self.disk])


def _bytes(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
