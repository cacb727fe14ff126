"""A real audit of the small scene; and made-up run folders, in which an attack swaps two of three people."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
import scenes

import trackshake
from trackshake.attacks.log import AttackLog, as_pairs
from trackshake.core.arrays import BoxTable, Observation, Tracks
from trackshake.experiments.results import ClipRecord, ClipScore, ModelRecord, Results, Row, Subject
from trackshake.experiments.rows import tracks_folder
from trackshake.experiments.settings import AuditSettings
from trackshake.experiments.store import Store, key_of
from trackshake.experiments.takes import Take, previewed
from trackshake.experiments.verdict import judge
from trackshake.sources.boxes import write_results
from trackshake.sources.writing import encode_preview

SIZE = (180, 320)
PEOPLE = np.array([[20.0, 60, 40, 120], [60, 60, 80, 120], [280, 60, 300, 120]])
CLEAN_IDF1 = 90


@cache
def noise_jpeg(*seed):
    return encode_preview(np.random.default_rng(seed).integers(0, 256, (*SIZE, 3), np.uint8))


@dataclass
class RunMaker:
    folder: object
    settings: AuditSettings
    people: np.ndarray
    has_pairs: bool
    has_truth: bool

    def take(self, clip, attack):
        numbers, settings = range(clip.first, clip.last + 1), self.settings
        shown = previewed(settings) if attack == "none" else settings.attacked
        previews = {numbers[at]: noise_jpeg(numbers[at], attack != "none") for at in shown}
        count = len(self.people)
        seen = Observation(self.people, np.full(count, 0.9), np.ones((count, 4), np.float32))
        log = AttackLog(targets=count, pairs=as_pairs(self.people[:2]) if self.is_paired(attack) else [])
        entry = Store.entry("observations", key_of(clip.first, attack))
        Store(self.folder).fetch(
            entry, Take(numbers, SIZE, [seen] * len(numbers), previews, log, 0).as_arrays
        )
        return entry

    def is_paired(self, attack):
        return self.has_pairs and attack != "none"

    def score(self, subject, attack, clip, loss):
        steps, rows = [], np.arange(len(self.people))
        for at, number in enumerate(range(clip.first, clip.last + 1)):
            ids = [2, 1, 3] if loss and at >= self.settings.attacked[-1] else [1, 2, 3]
            steps.append((number, Tracks(self.people, np.array(ids)[rows], rows)))
        write_results(
            self.folder / tracks_folder(subject, attack) / clip.tracks_file, BoxTable.from_tracks(steps)
        )
        outcomes = ["swapped" if loss else "kept"] if self.is_paired(attack) else []
        return ClipScore(
            idf1=CLEAN_IDF1 - loss,
            idtp=round(CLEAN_IDF1 - loss),
            boxes=200,
            idsw=2 * bool(loss),
            switches=[
                (clip.first + self.settings.attacked.stop, old, old, 3 - old) for old in (1, 2) if loss
            ],
            outcomes=outcomes,
            take=self.take(clip, attack),
        )

    def row(self, subject, attack, clips, losses):
        scores = [self.score(subject, attack, *case) for case in zip(clips, losses, strict=True)]
        outcomes = [outcome for score in scores for outcome in score.outcomes]
        return Row(
            **dict.fromkeys(["data", "detector", "embedder"], "made"),
            **dict.fromkeys(["idf1", "hota", "deta", "assa", "mota"], CLEAN_IDF1 - np.mean(losses)),
            **dict.fromkeys(["seed", "frames_at_detection_limit", "untracked", "attack_seconds"], 0),
            **dict.fromkeys(["rho_det", "rho_id"], 1 if self.has_truth else None),
            **dict.fromkeys(["detections", "track_pairs"], len(self.people)),
            **subject._asdict(),
            attack=attack,
            eps=4,
            idsw=sum(score.idsw for score in scores),
            is_paper_setting=subject.tracker.endswith("-paper"),
            pairs=len(outcomes),
            swapped=outcomes.count("swapped"),
            clips_attacked=0 if attack == "none" else len(clips),
            tracks=tracks_folder(subject, attack),
            frames=None,
            stand_ins=[],
            clips=scores,
        )


class Wrapped:
    """A user's own tracker, which tells nothing of its stages."""

    def __init__(self):
        self._inner = trackshake.make_tracker("deepsort-paper")

    def update(self, xyxy, score, feature):
        return self._inner.update(xyxy, score, feature)


@pytest.fixture(scope="session")
def audited(tmp_path_factory):
    """Tests may rewrite its page, and nothing else."""
    root = tmp_path_factory.mktemp("audited")
    return trackshake.audit(
        scenes.write_sequence(root / "=1+1", length=48),
        out=root / "run",
        trackers=["deepsort-paper", "deepsort", "sort", Wrapped],
        attacks=["banktweak"],
        defences=["guard"],
        detector=scenes.DETECTOR,
        embedder=scenes.EMBEDDER,
        **scenes.SHORT,
    )


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def make_run(folder):
    """`losses` gives, by subject, the IDF1 points lost in each of three clips; a loss is a swap."""

    def make(losses=None, attacks=("banktweak",), people=3, has_pairs=True, has_truth=True, **settings):
        maker = RunMaker(folder, AuditSettings(**settings), PEOPLE[:people], has_pairs, has_truth)
        clips = [ClipRecord(sequence="street", first=first, last=first + 29) for first in (101, 131, 161)]
        rows = {
            name: [
                maker.row(Subject(*name.split(" + ")), attack, clips, [0, 0, 0] if attack == "none" else lost)
                for attack in ("none", *attacks)
            ]
            for name, lost in (losses or {"deepsort": [0, 30, 10]}).items()
        }
        return Results(
            versions={"numpy": "2.1.3"},
            sources=["street.mp4"],
            settings=maker.settings,
            device="cpu",
            detector=ModelRecord(name="yolox-nano", sha256="ab" * 32, settings={"classes": ["person"]}),
            embedder=ModelRecord(name="osnet-x0.25", sha256="cd" * 32),
            surrogates=[],
            match_distance=0.2,
            reference="ground truth" if has_truth else "clean run",
            clips_cut=len(clips),
            clips=clips,
            left_out=[],
            notes=[],
            verdicts=[judge(own, uses_features=True) for own in rows.values()],
            rows=[row for own in rows.values() for row in own],
        )

    return make
