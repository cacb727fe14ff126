"""Train the demo's detector and embedder from scratch, on rendered streets that the demo never shows.

python scripts/train_demo_models.py WORK_FOLDER

The streets and the two weights files are left in WORK_FOLDER, and the same command resumes.
To ship the files, copy them to src/trackshake/models/demo_weights/.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from trackshake.cli.display import progress_bars
from trackshake.experiments.demo.street import LENGTH, Street, write_sequence
from trackshake.experiments.training.crops import Crops, hidden_share
from trackshake.experiments.training.fitting import Fitting
from trackshake.experiments.training.halves import Halves
from trackshake.experiments.training.losses import detection_loss, identity_loss
from trackshake.experiments.training.output import is_finished, write_weights
from trackshake.experiments.training.portraits import MOST_HIDDEN, Portraits
from trackshake.experiments.training.precision import held_back_precision
from trackshake.experiments.training.recipe import Course
from trackshake.models.demo import CROP_SIZE, INPUT_SIZE, SmallDetector, small_embedder
from trackshake.models.loading import Loader
from trackshake.models.perception import Perception
from trackshake.sources.discover import open_recordings

CPU = torch.device("cpu")
MOMENTS = range(0, LENGTH, 22)
HELD_BACK_STREETS = range(2000, 2020)


class Recipe(Course):
    streets: tuple[int, int] = (1000, 1199)  # the first and last seed


DETECTOR = Recipe(steps=2000, batch_size=8, learning_rate=6e-3, seed=0)
EMBEDDER = Recipe(steps=1200, batch_size=64, learning_rate=6e-3, seed=0)


def rendered(seeds, work):
    folders = {seed: work / f"streets/{seed}" for seed in seeds}
    for seed, folder in folders.items():
        if not (folder / "seqinfo.ini").exists():
            write_sequence(folder, map(Street(seed).shot, MOMENTS))
    return [Halves.of(recording) for recording in open_recordings(list(folders.values()))]


def fit(recipe, build, examples, loss, out, progress):
    if is_finished(out, recipe):
        return
    streets = rendered(range(recipe.streets[0], recipe.streets[1] + 1), out.parent)
    whole = examples([replace(street, first=street.recording.numbers, second=[]) for street in streets])
    torch.manual_seed(recipe.seed)
    fitting, checkpoint = Fitting(recipe, build(), CPU), out.with_suffix(".checkpoint")
    fitting.run(partial(loss, fitting.network, whole, recipe.batch_size), checkpoint, progress)
    write_weights(out, fitting)
    checkpoint.unlink()


def rank_one(embedder, streets):
    """How often, in percent, a person's nearest view in the street's other frames shows that person."""
    hits = []
    for street in streets:
        rows = street.truth
        shown = np.concatenate([hidden_share(rows.between(n, n).xyxy) for n in street.second]) <= MOST_HIDDEN
        rows = rows[shown]
        perception = Perception(rows, embedder, CPU)
        frames = zip(street.recording.frames(street.second), street.second, strict=True)
        features = np.vstack([perception.observe(*frame).feature for frame in frames])
        likeness = np.where(rows.frame[:, None] == rows.frame, -1, features @ features.T)
        hits += list(rows.id[likeness.argmax(1)] == rows.id)
    return 100 * np.mean(hits)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path, metavar="WORK_FOLDER")
    work = parser.parse_args().work
    detector, embedder = (work / f"demo-{kind}.safetensors" for kind in ("detector", "embedder"))
    with progress_bars() as progress:
        fit(DETECTOR, SmallDetector, partial(Crops, bounds=INPUT_SIZE), detection_loss, detector, progress)
    with progress_bars() as progress:
        fit(EMBEDDER, small_embedder, partial(Portraits, size=CROP_SIZE), identity_loss, embedder, progress)
        streets = rendered(HELD_BACK_STREETS, work)
        streets = [replace(street, first=[], second=street.recording.numbers) for street in streets]
        loaded = Loader(CPU).detector(f"demo-detector:weights={detector},score=0.01")
        precision = held_back_precision(loaded, streets, progress)
    recall = rank_one(Loader(CPU).embedder(f"demo-embedder:weights={embedder}"), streets)
    print(f"On {len(streets)} unseen streets: AP at IoU 0.5 {precision:.1f}, rank-1 {recall:.1f}")


if __name__ == "__main__":
    main()
