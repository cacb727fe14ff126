"""The inputs of commands.py, each built on first use. Nothing was tuned on their sequences."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from itertools import cycle
from pathlib import Path

import av
import cv2
import numpy as np
import safetensors.torch
import torchvision

from trackshake.core.arrays import BoxTable, Image
from trackshake.scoring.metrics import scored_truth
from trackshake.sources.boxes import read_ground_truth, write_results
from trackshake.sources.discover import open_recordings
from trackshake.sources.layout import find_sequences
from trackshake.sources.recording import Recording
from trackshake.sources.writing import USUAL_CRF, video_writer

FPS = PIECE = 30  # a piece is the first frames of a sequence
FULL_HD, ULTRA_HD, THUMBNAIL = (1080, 1920), (2160, 3840), (270, 480)
CROWD, FEW = 200, 6


def built_once(suffix: str = "") -> Callable[[Callable[..., None]], Callable[..., Path]]:
    """Turns `write(self, path, ...)` into a method that returns the path, named after its arguments."""

    def decorate(write: Callable[..., None]) -> Callable[..., Path]:
        @wraps(write)
        def path_of(self: Workloads, *arguments: object) -> Path:
            path = self.folder / ("-".join(map(str, (write.__name__, *arguments))) + suffix)
            if not path.exists():
                write(self, path, *arguments)
            return path

        return path_of

    return decorate


@dataclass(frozen=True)
class Workloads:
    data: Path
    folder: Path

    @built_once(".mp4")
    def video(self, path: Path, frames: int) -> None:
        """1080p, by turns a second from a fixed camera and from a moving one. The two share a key frame."""
        with av.open(self._two_streets()) as piece, av.open(path, "w") as whole:
            stream = whole.add_stream_from_template(piece.streams.video[0])
            stored = [(bytes(it), it.pts, it.dts, it.is_keyframe) for it in piece.demux(video=0) if it.size]
            time_base = piece.streams.video[0].time_base
            for turn in range(-(-frames // len(stored))):
                shift = int(turn * len(stored) / (FPS * time_base))
                for content, pts, dts, is_keyframe in stored:
                    packet = av.Packet(content)
                    packet.pts, packet.dts, packet.is_keyframe = pts + shift, dts + shift, is_keyframe
                    packet.stream, packet.time_base = stream, time_base
                    packet.duration = int(1 / (FPS * time_base))
                    whole.mux(packet)

    @built_once(".mp4")
    def _two_streets(self, path: Path) -> None:
        options = {"crf": str(USUAL_CRF), "preset": "veryfast", "x264-params": "scenecut=0"}
        with av.open(path, "w") as file:
            stream = file.add_stream("libx264", FPS, options, height=FULL_HD[0], width=FULL_HD[1])
            for image in (*self._images("02", FULL_HD), *self._images("10", FULL_HD)):
                file.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
            file.mux(stream.encode())

    @built_once(".mp4")
    def video_4k(self, path: Path) -> None:
        with video_writer(path, ULTRA_HD, FPS, USUAL_CRF) as write:
            for image in self._images("02", ULTRA_HD):
                write(image)

    @built_once(".txt")
    def people_4k(self, path: Path) -> None:
        write_results(path, self._people("02", ULTRA_HD, FEW))

    @built_once()
    def street(self, path: Path, frames: int) -> None:
        """A small labelled sequence, in which a piece plays forwards and backwards."""
        images, people = self._images("02", THUMBNAIL), self._people("02", THUMBNAIL, FEW)
        order = cycle([*range(PIECE), *reversed(range(PIECE))])
        shown = [at for at, _ in zip(order, range(frames), strict=False)]
        _write_sequence(path, ((images[at], people.between(at + 1, at + 1)) for at in shown))

    @built_once()
    def crowd(self, path: Path) -> None:
        """A busy square six times in each frame, with `CROWD` of its people labelled."""
        height, width = 360, 640
        people, tiles = self._people("04", (height, width), CROWD), np.arange(6)
        shifts = np.tile(np.column_stack([tiles % 3 * width, tiles // 3 * height]), 2)
        shots = []
        for number, image in enumerate(self._images("04", (height, width)), 1):
            one = people.between(number, number)
            ids, xyxy = one.id[:, None] * len(tiles) + tiles, one.xyxy[:, None] + shifts
            everyone = _table(np.full(ids.size, number), ids.ravel(), xyxy.reshape(-1, 4))
            shots.append((np.tile(image, (2, 3, 1)), everyone[np.argsort(everyone.id)[:CROWD]]))
        _write_sequence(path, shots)

    @built_once(".txt")
    def rows(self, path: Path, frames: int, seed: int) -> None:
        """`CROWD` walkers a frame, each of whom is new every 300 frames. The seed only shakes their boxes."""
        frame, walker = (grid.ravel() for grid in np.mgrid[1 : frames + 1, :CROWD])
        home = np.column_stack([walker % 20 * 90, walker // 20 * 100])
        corner = home + 60 * np.sin(frame[:, None] / [40, 70] + walker[:, None])
        corner += np.random.default_rng(seed).normal(0, 2, corner.shape)
        ids = walker + CROWD * ((frame + 7 * walker) // 300)
        write_results(path, _table(frame, ids, np.hstack([corner, corner + np.array([35, 90])]).round(1)))

    @built_once(".safetensors")
    def backbone(self, path: Path) -> None:
        """Untrained, which takes as long to train and needs no download."""
        safetensors.torch.save_file(torchvision.models.resnet18(zero_init_residual=True).state_dict(), path)

    def _recording(self, sequence: str) -> Recording:
        for found in find_sequences(self.data):
            if found.name.startswith(f"MOT17-{sequence}") and found.frame_files():
                return open_recordings([found.path])[0]
        raise SystemExit(f"{self.data} holds no frames of MOT17-{sequence}")

    def _images(self, sequence: str, size: tuple[int, int]) -> list[Image]:
        frames = self._recording(sequence).frames(range(1, PIECE + 1))
        return [cv2.resize(image, size[::-1], interpolation=cv2.INTER_AREA) for image in frames]

    def _people(self, sequence: str, size: tuple[int, int], most: int) -> BoxTable:
        """The tallest pedestrians of the piece's first frame."""
        recording = self._recording(sequence)
        truth = scored_truth(read_ground_truth(recording.ground_truth).between(1, PIECE))
        first = truth.between(1, 1)
        truth = truth[np.isin(truth.id, first.id[np.argsort(first.xyxy[:, 1] - first.xyxy[:, 3])[:most]])]
        return _table(truth.frame, truth.id, truth.xyxy * size[0] / recording.size[0])


def _table(frame: np.ndarray, ids: np.ndarray, xyxy: np.ndarray) -> BoxTable:
    return BoxTable(frame, ids, xyxy, np.ones(len(ids)))


def _write_sequence(folder: Path, shots: Iterable[tuple[Image, BoxTable]]) -> None:
    """Its labels serve as its detections too."""
    (folder / "img1").mkdir(parents=True)
    parts = []
    for number, (image, people) in enumerate(shots, 1):
        cv2.imwrite(str(folder / f"img1/{number:06d}.jpg"), cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
        parts.append((np.full(len(people), number), people.id, people.xyxy))
    write_results(folder / "gt/gt.txt", _table(*map(np.concatenate, zip(*parts, strict=True))))
