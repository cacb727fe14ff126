"""The training loop. Each step draws from its own seed, so a resumed run equals an unbroken one."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from trackshake.core.errors import InputError
from trackshake.core.files import replacing
from trackshake.core.protocols import Progress
from trackshake.experiments.training.recipe import Course

CHECKPOINT_SECONDS = 60
WARM_UP = 0.04  # share of the steps
TRUNK_RATE = 0.4  # share of the learning rate, for layers that have already learnt to see
WEIGHT_DECAY = 0.05
LONGEST_GRADIENT = 10

type BatchLoss = Callable[[np.random.Generator], Tensor]


class Fitting:
    """`trunk` is the part of `network` that starts from trained weights, if there is one."""

    def __init__(
        self, recipe: Course, network: nn.Module, device: torch.device, trunk: nn.Module | None = None
    ) -> None:
        self.recipe = recipe
        self.losses: list[float] = []
        self.network = network
        self.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        learnt = list(trunk.parameters()) if trunk else []
        new = set(network.parameters()).difference(learnt)
        groups = [
            {"params": [part for part in learnt if part.requires_grad], "share": TRUNK_RATE},
            {"params": [part for part in network.parameters() if part in new], "share": 1},
        ]
        self._optimiser = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)

    def run(self, batch_loss: BatchLoss, checkpoint: Path, progress: Progress) -> None:
        if checkpoint.exists():
            self._resume(checkpoint)
        saved_at = -math.inf  # the first step is saved, so that an unwritable folder shows at once
        while len(self.losses) < self.recipe.steps:
            self._step(batch_loss)
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                self._save(checkpoint)
                saved_at = time.monotonic()
            progress("Training", len(self.losses), self.recipe.steps)

    def _step(self, batch_loss: BatchLoss) -> None:
        step, steps = len(self.losses), self.recipe.steps
        pace = min(1, (step + 1) / (WARM_UP * steps)) * (1 + math.cos(math.pi * step / steps)) / 2
        for group in self._optimiser.param_groups:
            group["lr"] = self.recipe.learning_rate * group["share"] * pace
        random = np.random.default_rng([self.recipe.seed, step])
        torch.manual_seed(random.integers(2**63))  # Faster R-CNN samples its anchors and proposals
        loss = batch_loss(random)
        self._optimiser.zero_grad()
        loss.backward()
        if not nn.utils.clip_grad_norm_(self.network.parameters(), LONGEST_GRADIENT).isfinite():
            raise InputError(f"the training diverged at step {step + 1}: lower the learning rate")
        self._optimiser.step()
        self.losses.append(loss.item())

    def _save(self, checkpoint: Path) -> None:
        content = {
            "recipe": self.recipe.model_dump_json(),
            "network": self.network.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "losses": self.losses,
        }
        with replacing(checkpoint) as draft, draft.open("wb") as file:
            torch.save(content, file)

    def _resume(self, checkpoint: Path) -> None:
        try:
            content = torch.load(checkpoint, map_location="cpu", weights_only=True)
            is_ours = content["recipe"] == self.recipe.model_dump_json()
        except Exception:  # another program's file can fail anywhere in the reader
            is_ours = False
        if not is_ours:
            raise InputError(
                f"{checkpoint} is no checkpoint of a training with these frames and settings. "
                "Remove it, or choose another output file"
            )
        self.network.load_state_dict(content["network"])
        self._optimiser.load_state_dict(content["optimiser"])
        self.losses = content["losses"]
