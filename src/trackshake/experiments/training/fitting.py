"""The training loop. Each step draws from its own seed, so a resumed run equals an unbroken one."""

import math
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from trackshake.core.errors import InputError
from trackshake.core.files import replacing
from trackshake.core.protocols import Progress
from trackshake.experiments.training.crops import Crops
from trackshake.experiments.training.recipe import Recipe
from trackshake.models.pixels import Standardise, as_frame
from trackshake.models.pyramid import PyramidNetwork
from trackshake.models.tuning import gradient_dtype

CHECKPOINT_SECONDS = 60
WARM_UP = 0.04  # share of the steps
TRUNK_RATE = 0.4  # share of the learning rate, for layers that have already learnt to see
WEIGHT_DECAY = 0.05
LONGEST_GRADIENT = 10


class Fitting:
    def __init__(self, recipe: Recipe, start: Path, device: torch.device) -> None:
        self.recipe = recipe
        self.device = device
        self.losses: list[float] = []
        torch.manual_seed(recipe.seed)
        self.network: PyramidNetwork = recipe.network(start)
        self.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        trunk = self.network.trunk.eval()  # batches are too small for batch norm's statistics
        for name, module in trunk.named_modules():
            if name in ("conv1", "layer1") or isinstance(module, nn.BatchNorm2d):
                module.requires_grad_(False)
        learnt = set(trunk.parameters())
        groups = [
            {"params": [part for part in trunk.parameters() if part.requires_grad], "share": TRUNK_RATE},
            {"params": [part for part in self.network.parameters() if part not in learnt], "share": 1},
        ]
        self._optimiser = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
        self._standardise = Standardise().to(device)

    def run(self, crops: Crops, checkpoint: Path, progress: Progress) -> None:
        if checkpoint.exists():
            self._resume(checkpoint)
        saved_at = -math.inf  # the first step is saved, so that an unwritable folder shows at once
        while len(self.losses) < self.recipe.steps:
            self._step(crops)
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                self._save(checkpoint)
                saved_at = time.monotonic()
            progress("Training", len(self.losses), self.recipe.steps)

    def _step(self, crops: Crops) -> None:
        step, steps = len(self.losses), self.recipe.steps
        pace = min(1, (step + 1) / (WARM_UP * steps)) * (1 + math.cos(math.pi * step / steps)) / 2
        for group in self._optimiser.param_groups:
            group["lr"] = self.recipe.learning_rate * group["share"] * pace
        loss = self._loss(crops, np.random.default_rng([self.recipe.seed, step]))
        self._optimiser.zero_grad()
        loss.backward()
        if not nn.utils.clip_grad_norm_(self.network.parameters(), LONGEST_GRADIENT).isfinite():
            raise InputError(f"the training diverged at step {step + 1}: lower the learning rate")
        self._optimiser.step()
        self.losses.append(loss.item())

    def _loss(self, crops: Crops, random: np.random.Generator) -> Tensor:
        torch.manual_seed(random.integers(2**63))  # Faster R-CNN samples its anchors and proposals
        images, boxes = zip(*(crops.draw(random) for _ in range(self.recipe.batch_size)), strict=True)
        batch = as_frame(torch.from_numpy(np.stack(images)).to(self.device).permute(0, 3, 1, 2))
        people = [torch.from_numpy(rows).to(batch) for rows in boxes]
        with torch.autocast(self.device.type, torch.bfloat16, gradient_dtype(self.device) == torch.bfloat16):
            maps = self.network(self._standardise(batch))
        return self.network.loss([level.float() for level in maps], (crops.side, crops.side), people)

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
