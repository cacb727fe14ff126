"""Training a detector on MOT sequences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch

from trackshake.api.arguments import AnyPath, optional_path, several
from trackshake.core.choices import Choice, look_up
from trackshake.core.files import sha256
from trackshake.core.protocols import Progress, no_progress
from trackshake.experiments.training.crops import Crops
from trackshake.experiments.training.fitting import Fitting
from trackshake.experiments.training.halves import Halves
from trackshake.experiments.training.losses import detection_loss
from trackshake.experiments.training.output import detector_choice, is_finished, read_losses, write_weights
from trackshake.experiments.training.precision import held_back, held_back_precision
from trackshake.experiments.training.recipe import (
    NETWORKS,
    USUAL_RATES,
    USUAL_SIZES,
    NetworkSettings,
    Recipe,
    Schedule,
    data_hash,
)
from trackshake.models.loading import Loader
from trackshake.models.tuning import choose_device
from trackshake.sources.discover import open_recordings

EPOCHS = 24


@dataclass(frozen=True)
class TrainResult:
    path: Path
    detector: str  # what to pass as the detector of an audit
    training_frames: int
    held_back_frames: int
    ap: float | None  # at IoU 0.5, in percent; None if no second-half frame shows a pedestrian
    losses: tuple[float, ...]  # one per step


def train(
    sources: AnyPath | Sequence[AnyPath],
    *,
    detector: str,
    out: AnyPath,
    steps: int | None = None,
    batch_size: int = 4,
    learning_rate: float | None = None,
    seed: int = 0,
    device: str = "auto",
    models: AnyPath | None = None,
    progress: Progress = no_progress,
) -> TrainResult:
    """Fit `faster-rcnn` or `foveabox` to the first halves of MOT sequences, and measure it on the second.

    `detector` takes the settings `backbone`, `size` and `backbone_weights`. By default there are enough
    `steps` for 24 crops of each frame. The same call resumes a stopped training, and never replaces a file.
    """
    out, choice, chosen_device = Path(out), Choice.parse(detector), choose_device(device)
    look_up("trainable detector", choice.name, NETWORKS)
    name = choice.name.lower()
    settings = NetworkSettings.read(name, choice.settings)
    if learning_rate is None:
        learning_rate = USUAL_RATES[settings.backbone]
    schedule = Schedule.read(
        "train", {"steps": steps, "batch_size": batch_size, "learning_rate": learning_rate, "seed": seed}
    )
    trained = detector_choice(name, out)
    paths = [Path(source) for source in several(sources)]
    sequences = [Halves.of(recording) for recording in open_recordings(paths)]
    size = settings.size or USUAL_SIZES[settings.backbone]
    crops, start = Crops(sequences, size), settings.start(optional_path(models))
    recipe = Recipe(
        **schedule.model_dump(exclude={"steps"}),
        steps=schedule.steps or math.ceil(EPOCHS * len(crops) / schedule.batch_size),
        detector=name,
        backbone=settings.backbone,
        size=size,
        backbone_sha256=sha256(start),
        data_sha256=data_hash(sequences),
    )
    if not is_finished(out, recipe):
        checkpoint = out.with_suffix(".checkpoint")
        with torch.random.fork_rng(), torch.enable_grad():
            network = recipe.network(start)
            fitting = Fitting(recipe, network, chosen_device, network.trunk)
            fitting.run(partial(detection_loss, network, crops, recipe.batch_size), checkpoint, progress)
        write_weights(out, fitting)
        checkpoint.unlink()
    ap = held_back_precision(Loader(chosen_device).detector(f"{trained},score=0.01"), sequences, progress)
    held_back_frames = sum(len(held_back(halves)) for halves in sequences)
    return TrainResult(out, trained, len(crops), held_back_frames, ap, read_losses(out))
