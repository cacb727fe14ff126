"""Where pixels are handled: each clip is perceived once, attacked once per attack, and stored."""

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from itertools import islice

import numpy as np

from trackshake.attacks.base import Scene, Victim
from trackshake.attacks.log import AttackLog
from trackshake.attacks.registry import ChosenAttack, open_attack
from trackshake.core.arrays import Floats, Image
from trackshake.core.code import package_hash
from trackshake.core.protocols import USUAL_MATCH_DISTANCE, CameraMethod, TrackerRecipe
from trackshake.defences.registry import Defence
from trackshake.experiments.calibration import calibrated_distance, needs_calibration
from trackshake.experiments.footage import Clip
from trackshake.experiments.optics import Optics
from trackshake.experiments.settings import AuditSettings
from trackshake.experiments.store import Arrays, Store, key_of
from trackshake.experiments.takes import Take, previewed
from trackshake.models.embedder import Embedder
from trackshake.models.ensemble import Ensemble
from trackshake.models.perception import seeded
from trackshake.sources.writing import encode_change, encode_preview, through_h264
from trackshake.tracking.camera import CameraMotion

RELEASE = version("trackshake")
# Whoever edits an attack in a checkout must not be shown the frames of its old code.
ATTACK_CODE = key_of(RELEASE, package_hash("attacks"))
CALIBRATION_CLIPS = 20


@dataclass(frozen=True)
class Target:
    """The tracker and defence that an adaptive attack is made for."""

    recipe: TrackerRecipe
    identity: object


@dataclass(frozen=True)
class Studio:
    """In every method, an attack of None is the clean run."""

    store: Store
    settings: AuditSettings
    optics: Optics
    attacker: Optics  # differs from `optics` in a test of transfer, and behind a defence
    match_distance: float = USUAL_MATCH_DISTANCE  # of the attacker's embedder
    target: Target | None = None
    reencodes: bool = False  # whether attacked frames pass through H.264 before they are perceived

    @classmethod
    def of(
        cls, store: Store, settings: AuditSettings, optics: Optics, surrogates: Sequence[Embedder]
    ) -> Studio:
        attacker = replace(optics, embedder=Ensemble.of(surrogates or [optics.embedder]))
        return cls(store, settings, optics, attacker)

    def defended(self, defence: Defence) -> Studio:
        return replace(self, optics=self.optics.defended(defence, self.settings.seed))

    def as_attacker(self) -> Studio:
        """An adaptive attack knows the very models that feed its target."""
        return self if self.target else replace(self, optics=self.attacker)

    def calibrated(self, clips: Sequence[Clip]) -> Studio:
        return replace(self, match_distance=self.as_attacker().measure_match_distance(clips))

    def measure_match_distance(self, clips: Sequence[Clip]) -> float:
        if not needs_calibration(self.optics.embedder.name):
            return USUAL_MATCH_DISTANCE
        spread = clips[:: max(1, len(clips) // CALIBRATION_CLIPS)]
        runs = (self.take(clip, None).observations for clip in spread)
        return calibrated_distance(runs, self.optics.confident_score)

    def has(self, clip: Clip, attack: ChosenAttack | None) -> bool:
        return self.store.has(self.entry(clip, attack))

    def entry(self, clip: Clip, attack: ChosenAttack | None) -> str:
        pixels = self._pixels_key(clip, attack), self.reencodes and attack is not None
        return self.store.entry("observations", key_of(pixels, self.optics.key(clip), self.settings.window))

    def perturbation_entry(self, clip: Clip, attack: ChosenAttack) -> str:
        return self.store.entry("perturbations", self._pixels_key(clip, attack))

    def take(self, clip: Clip, attack: ChosenAttack | None, cameras: Collection[CameraMethod] = ()) -> Take:
        """If it must be made, the warps of `cameras` are stored on the way."""

        def make() -> Arrays:
            if attack is None:
                return self._clean_take(clip, cameras).as_arrays()
            for method in cameras:
                self.warps(clip, attack, method)
            return self._attacked_take(clip, attack).as_arrays()

        return Take.from_arrays(self.store.fetch(self.entry(clip, attack), make))

    def frames(
        self, clip: Clip, attack: ChosenAttack | None, positions: range | None = None
    ) -> Iterator[Image]:
        """Stream the frames that were scored."""
        positions = positions or range(len(clip.numbers))
        changes = {} if attack is None else self._perturbation(clip, attack)
        for position, image in zip(positions, clip.frames(positions, keep=self._swayed), strict=True):
            yield image + changes[str(position)] if str(position) in changes else image

    @property
    def _swayed(self) -> range:
        """The window and a frame on each side: all that is looked at again under an attack."""
        return range(self.settings.before, self.settings.attacked.stop + 1)

    def warps(self, clip: Clip, attack: ChosenAttack | None, method: CameraMethod) -> Floats:
        """Each frame's camera motion. An attack can sway it too, in its window and the frame after."""

        def make() -> Arrays:
            camera = CameraMotion(method)
            if attack is None:
                return {"warps": np.array([camera.warp(image) for image in self.frames(clip, None)])}
            found = [camera.warp(image) for image in self.frames(clip, attack, self._swayed)]
            warps = self.warps(clip, None, method)
            warps[self._swayed[1:]] = found[1:]
            return {"warps": warps}

        return self.store.fetch(self._warps_entry(clip, attack, method), make)["warps"]

    def _warps_entry(self, clip: Clip, attack: ChosenAttack | None, method: CameraMethod) -> str:
        return self.store.entry("warps", key_of(self._pixels_key(clip, attack), method))

    def _pixels_key(self, clip: Clip, attack: ChosenAttack | None) -> str:
        if attack is None:
            return key_of(RELEASE, clip.fingerprint)
        settings = self.settings.model_dump(include={"eps", "solver", "window", "seed"})
        recipe = attack.name, attack.attack.model_dump(mode="json"), settings, self.match_distance
        known = self.target and (self.target.identity, self.optics.key(clip))
        return key_of(ATTACK_CODE, self.attacker.key(clip), recipe, known)

    def _clean_take(self, clip: Clip, cameras: Collection[CameraMethod]) -> Take:
        perception, observations, previews = self.optics.perception(clip), [], {}
        warps: dict[CameraMotion, list[Floats]] = {CameraMotion(method): [] for method in cameras}
        for position, image in enumerate(self.frames(clip, None)):
            for camera, found in warps.items():
                found.append(camera.warp(image))
            observations.append(perception.observe(image, clip.numbers[position]))
            if position in previewed(self.settings):
                previews[clip.numbers[position]] = encode_preview(image)
        for camera, found in warps.items():
            self.store.fetch(self._warps_entry(clip, None, camera.method), {"warps": np.array(found)}.copy)
        return Take(clip.numbers, clip.recording.size, observations, previews, AttackLog(), 0)

    def _attacked_take(self, clip: Clip, attack: ChosenAttack) -> Take:
        clean, perception = self.take(clip, None), self.optics.perception(clip)
        observations, previews, changes = list(clean.observations), {}, {}
        made = self._perturbation(clip, attack)
        for position, image in zip(self.settings.attacked, self._shown(clip, attack), strict=True):
            number = clip.numbers[position]
            observations[position] = perception.observe(image, number)
            if not self.reencodes:  # no report shows those frames
                previews[number] = encode_preview(image)
                changes[number] = encode_change(made[str(position)], image, self.settings.eps)
        log = AttackLog.model_validate_json(made["log"].tobytes())
        return Take(clip.numbers, clean.size, observations, previews, log, float(made["seconds"]), changes)

    def _shown(self, clip: Clip, attack: ChosenAttack) -> Iterator[Image]:
        window = self.settings.attacked
        if not self.reencodes:
            return self.frames(clip, attack, window)
        # The clean frame before the window is the key frame, as one would be in a longer video.
        frames = self.frames(clip, attack, range(window.start - 1, window.stop))
        return islice(through_h264(frames, clip.recording.size), 1, None)

    def _perturbation(self, clip: Clip, attack: ChosenAttack) -> Arrays:
        """By position in the clip, the bytes to add to a clean frame, modulo 256."""
        return self.store.fetch(self.perturbation_entry(clip, attack), lambda: self._perturb(clip, attack))

    def _victim(self, clip: Clip, recipe: TrackerRecipe) -> Victim:
        def stock(label: str) -> tuple[list[Image], AttackLog]:
            unaware, attack = replace(self, target=None), open_attack(label)
            log = AttackLog.model_validate_json(unaware._perturbation(clip, attack)["log"].tobytes())
            return list(unaware.frames(clip, attack, self.settings.attacked)), log

        warps = self.warps(clip, None, recipe.camera) if recipe.camera else None
        return Victim(recipe, warps, partial(self.frames, clip, None), stock)

    def _perturb(self, clip: Clip, attack: ChosenAttack) -> Arrays:
        settings, attacker = self.settings, self.as_attacker()
        scene = Scene(
            clip.numbers,
            settings.attacked,
            list(self.frames(clip, None, settings.attacked)),
            attacker.take(clip, None).observations,
            replace(attacker.optics.perception(clip), seed=None),
            settings.eps,
            settings.solver,
            int(np.random.SeedSequence([settings.seed, clip.numbers.start]).generate_state(1)[0]),
            self.match_distance,
            self._victim(clip, self.target.recipe) if self.target else None,
        )
        log, start = AttackLog(), time.perf_counter()
        with seeded(scene.seed):
            images = list(attack.attack.perturb(scene, log))
        made = {"seconds": np.array(time.perf_counter() - start)}
        for position, clean, image in zip(scene.window, scene.images, images, strict=True):
            if (np.maximum(image, clean) - np.minimum(image, clean)).max() > settings.eps:
                raise RuntimeError(f"{attack.label} left its budget in frame {clip.numbers[position]}")
            made[str(position)] = image - clean
        return made | {"log": np.frombuffer(log.model_dump_json().encode(), np.uint8)}
