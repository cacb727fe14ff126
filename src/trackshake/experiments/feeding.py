"""Opening the feeds of a tracking run. Pixels and torch are loaded only if its tracker needs them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from trackshake.core.arrays import BoxTable
from trackshake.core.errors import InputError
from trackshake.core.protocols import TrackerRecipe
from trackshake.experiments.detections import StoredDetections
from trackshake.experiments.feeds import PixelFeed, StoredFeed
from trackshake.experiments.models import ModelChoices
from trackshake.sources.clips import frames_of
from trackshake.sources.discover import open_recordings
from trackshake.sources.layout import find_sequences, without_copies
from trackshake.sources.limits import MAX_FRAMES

if TYPE_CHECKING:
    from trackshake.models.perception import Perception


@dataclass(frozen=True)
class Feeder:
    recipe: TrackerRecipe
    models: ModelChoices
    frames: tuple[int, int] | None
    split: str | None
    draws_video: bool

    def open(self, source: Path | None) -> Sequence[StoredFeed | PixelFeed]:
        detections = self.models.detections
        if source is None:
            if detections is None:
                raise InputError("name a video, a folder of frames or a sequence, or give stored detections")
            return [self._from_file(detections)]
        if detections is not None and (feeds := self._without_frames(source, detections)):
            return feeds
        return self._from_frames(source)

    def _why_pixels(self, table: BoxTable) -> str | None:
        if self.draws_video:
            return "a video is drawn on its frames"
        if self._must_embed(table):
            return f"{self.recipe.label} needs features, which are made from its frames"
        if self.recipe.needs_frames:
            return f"{self.recipe.label} reads its frames"
        if self.recipe.camera:
            return f"{self.recipe.label} measures camera motion on its frames (camera=off stops that)"
        return None

    def _must_embed(self, table: BoxTable | None) -> bool:
        has_features = table is not None and table.feature is not None and self.models.embedder is None
        return self.recipe.needs_features and not has_features

    def _from_file(self, detections: Path) -> StoredFeed:
        stored = StoredDetections.read(detections)
        if not len(stored.table) and not self.draws_video:
            return StoredFeed(detections.stem, range(0), stored.table)
        if reason := self._why_pixels(stored.table):
            raise InputError(f"name the footage behind {detections} as well: {reason}")
        first, last = stored.table.frame[[0, -1]].tolist()
        if self.frames or self.split:
            first, last = frames_of(detections, MAX_FRAMES if self.frames else last, self.frames, self.split)
        return StoredFeed(detections.stem, range(first, last + 1), stored.between(first, last))

    def _without_frames(self, source: Path, detections: Path) -> list[StoredFeed] | None:
        """The sequences at `source`, if their stored detections and stated lengths are all that is needed."""
        found = {sequence.path: sequence for sequence in find_sequences(source)}
        sequences = [found[path] for path in without_copies(found)]
        feeds = []
        for sequence in sequences:
            stored = StoredDetections.read(detections, sequence.path, len(sequences) == 1)
            length, reason = sequence.known_length(), self._why_pixels(stored.table)
            if reason and not any(other.frame_files() for other in sequences):
                raise InputError(f"{source} holds no frames, but {reason}")
            if length is None or reason:
                return None
            first, last = frames_of(sequence.path, length, self.frames, self.split)
            feeds.append(StoredFeed(sequence.name, range(first, last + 1), stored.between(first, last)))
        return feeds

    def _from_frames(self, source: Path) -> list[PixelFeed]:
        recordings, feeds = open_recordings([source]), []
        for recording in recordings:
            first, last = frames_of(recording.path, recording.length, self.frames, self.split)
            if present := recording.numbers_between(first, last):
                table = None
                if self.models.detections is not None:
                    stored = StoredDetections.read(
                        self.models.detections, recording.path, len(recordings) == 1
                    )
                    table = stored.between(present[0], present[-1])
                feeds.append(PixelFeed(recording, present, last - first + 1, self._perception(table)))
        if not feeds:
            raise InputError(f"{source} has none of the chosen frames")
        return feeds

    def _perception(self, table: BoxTable | None) -> Perception | BoxTable:
        if table is not None and not self._must_embed(table):
            return table
        from trackshake.models.perception import Perception

        boxes = self.models.loaded_detector if table is None else table
        assert boxes is not None
        embedder = self.models.loaded_embedder if self.recipe.needs_features else None
        return Perception(boxes, embedder, self.models.loader.device)
