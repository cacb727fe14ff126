"""The published rules written the slow, obvious way: an object per track, dense matrices, SciPy's solver.

They give the authors' results on the golden input, and stand in for the authors on other input.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from trackshake.core.geometry import centre, iou

ADVANCE = np.eye(8) + np.eye(8, k=4)
GATE = 9.4877


@dataclass(eq=False)
class Detection:
    box: np.ndarray
    score: float
    feature: np.ndarray | None = None


def measure(model, box):
    width, height = box[2:] - box[:2]
    sizes = {
        "xyah": (width / height, height),
        "xywh": (width, height),
        "xysr": (width * height, width / height),
    }
    return np.array([*centre(box), *sizes[model]])


def moved(box, warp):
    return (box.reshape(2, 2) @ warp[:, :2].T + warp[:, 2]).ravel()


@dataclass(eq=False)
class Track:
    id: int
    model: str
    born: int
    last: int
    confirmed: bool
    bank: list
    mean: np.ndarray = None
    cov: np.ndarray = None
    run: int = 0
    own: int = 0
    marked: bool = False
    seniority: tuple = ()
    seen: dict = field(default_factory=dict)
    direction: tuple = (0, 0)
    saved: tuple = ()

    def noise(self):
        """Variances at the start, of the process and of a measurement."""
        if self.model == "xysr":
            return [10] * 4 + [1e4] * 3 + [0], [1] * 4 + [0.01, 0.01, 1e-4, 0], np.array([1, 1, 10, 10])
        size = self.mean[[2, 3, 2, 3] if self.model == "xywh" else [3] * 4]
        deviations = size / np.array([[10], [16], [20], [160], [20]])
        if self.model == "xyah":
            deviations[:, 2] = 0.01, 1e-5, 0.01, 1e-5, 0.1
        return np.split(deviations.ravel() ** 2, [8, 16])

    @property
    def box(self):
        a, b = self.mean[2:4]
        size = np.sqrt([a * b, a / b]) if self.model == "xysr" else [a * b if self.model == "xyah" else a, b]
        return np.r_[self.mean[:2] - np.divide(size, 2), self.mean[:2] + np.divide(size, 2)]

    def predict(self):
        self.mean, self.cov = ADVANCE @ self.mean, ADVANCE @ self.cov @ ADVANCE.T + np.diag(self.noise()[1])

    def correct(self, box, scale=1):
        gain = self.cov[:, :4] @ np.linalg.inv(self.cov[:4, :4] + np.diag(self.noise()[2]) * scale**2)
        self.mean = self.mean + gain @ (measure(self.model, box) - self.mean[:4])
        self.cov = self.cov - gain @ self.cov[:4]

    def d2(self, detections):
        errors = np.array([measure(self.model, each.box) for each in detections]) - self.mean[:4]
        return (errors @ np.linalg.inv(self.cov[:4, :4] + np.diag(self.noise()[2])) * errors).sum(1)

    def remember(self, feature, momentum):
        if feature is not None and momentum:
            blend = momentum * self.bank[0] + (1 - momentum) * feature
            self.bank = [blend / np.linalg.norm(blend)]
        elif feature is not None:
            self.bank = [*self.bank[-99:], feature]


def overlaps(first, second, padding=0):
    grown = [np.reshape([each.box for each in side], (-1, 4)) for side in (first, second)]
    return iou(*(boxes + np.array([0, 0, padding, padding]) for boxes in grown))


def cosines(tracks, detections):
    features = np.array([each.feature for each in detections])
    return np.array([(np.array(track.bank) @ features.T).max(0) for track in tracks])


def distances(tracks, detections):
    return np.array([track.d2(detections) for track in tracks])


def scores(detections):
    return np.array([each.score for each in detections])


class Plain:
    def __init__(self, name):
        self.name, self.tracks, self.t, self.ids = name, [], 0, 0

    def update(self, xyxy, score, feature, warp=None):
        """The reported ids and boxes."""
        self.t += 1
        self.matches = {}
        feature = feature.astype(float) / np.linalg.norm(feature.astype(float), axis=1, keepdims=True)
        detections = [Detection(*row) for row in zip(xyxy, score, feature, strict=True)]
        shown = self.step(detections, np.eye(2, 3) if warp is None else warp)
        return [track.id for track, _ in shown], np.reshape([box for _, box in shown], (-1, 4))

    def gap(self, track):
        return self.t - track.last

    def unmatched(self, wanted):
        return [track for track in self.tracks if track not in self.matches and wanted(track)]

    def tentative(self):
        return self.unmatched(lambda track: not track.confirmed)

    def confirmed(self, least=1, most=1000):
        return self.unmatched(lambda track: track.confirmed and least <= self.gap(track) <= most)

    def limited(self, tracks, detections, cost, limit, discarded_last=False):
        if not tracks or not detections:
            return detections
        table = cost(tracks, detections)
        table[table > limit] = limit + 1e-5
        pairs = list(zip(*linear_sum_assignment(table), strict=True))
        self.matches |= {tracks[i]: detections[j] for i, j in pairs if table[i, j] <= limit}
        discarded = [detections[j] for i, j in pairs if table[i, j] > limit and discarded_last]
        return [each for each in detections if each not in [*self.matches.values(), *discarded]] + discarded

    def start(self, detections, model, confirmed=False):
        for each in detections:
            self.ids += 1
            track = Track(self.ids, model, self.t, self.t, confirmed, [each.feature], seniority=(self.t, 0))
            track.mean = np.r_[measure(model, each.box), np.zeros(4)]
            track.cov = np.diag(track.noise()[0]).astype(float)
            self.tracks.append(track)

    def expire(self, age):
        self.tracks = [track for track in self.tracks if self.gap(track) <= (age if track.confirmed else 0)]


class Deep(Plain):
    def appearance(self, tracks, detections):
        d2, weight = distances(tracks, detections), 0.02 * (self.name == "strongsort")
        cost = (1 - weight) * (1 - cosines(tracks, detections)) + weight * d2
        return cost if self.name.endswith("paper") else np.where(d2 > GATE, np.inf, cost)

    def step(self, detections, warp):
        strong, averaged = self.name.startswith("strong"), self.name == "strongsort"
        left = [each for each in detections if each.score >= (0.6 if strong else 0.3)]
        left = sorted(left, key=lambda each: each.score)[::-1]
        for track in self.tracks:
            if averaged:
                track.mean[:4] = measure("xyah", moved(track.box, warp))
            track.predict()
        for tracks in [self.confirmed()] if strong else [self.confirmed(gap, gap) for gap in range(1, 31)]:
            left = self.limited(tracks, left, self.appearance, 0.45 if averaged else 0.2, True)
        tracks = self.tentative() + self.confirmed(most=1)
        left = self.limited(tracks, left, lambda *sides: 1 - overlaps(*sides), 0.7, True)
        for track, each in self.matches.items():
            track.correct(each.box, 1 - each.score if strong else 1)
            track.remember(each.feature, 0.9 * averaged)
            track.last, track.confirmed = self.t, self.t - track.born >= 2
        self.expire(30)
        self.start(left, "xyah")
        return [(track, track.box) for track in self.tracks if track.confirmed and self.gap(track) <= 1]


class Motdt(Plain):
    def appearance(self, tracks, detections):
        cost = np.sqrt(np.maximum(0, 2 - 2 * cosines(tracks, detections)))
        return np.where(distances(tracks, detections) > GATE, np.inf, cost) if self.name == "motdt" else cost

    def candidates(self, detections):
        trusted = [track for track in self.confirmed(most=1) if track.run > 2 and not track.own]
        offered = [each for each in detections if each.score > 0.6]
        offered += [Detection(track.box, 0.6) for track in sorted(trusted, key=lambda track: track.seniority)]
        kept = []
        for each in sorted(offered, key=lambda each: -each.score):
            if not (overlaps([each], kept) > 0.7).any():
                kept.append(each)
        return [each for each in offered if each in kept]

    def step(self, detections, warp):
        for track in self.tracks:
            track.mean[7] *= self.gap(track) == 1
            track.predict()
        offered = self.candidates(detections)
        left = [each for each in offered if each.feature is not None]
        for tracks in self.confirmed(most=1), self.confirmed(least=2):
            left = self.limited(tracks, left, self.appearance, 0.8 if self.name == "motdt" else 0.632)
        left += [each for each in offered if each.feature is None]
        left = self.limited(self.confirmed(most=1), left, lambda *sides: 1 - overlaps(*sides, 1), 0.5)
        left = [each for each in left if each.feature is not None]
        left = self.limited(self.tentative(), left, lambda *sides: 1 - overlaps(*sides, 1), 0.7)
        for track, each in self.matches.items():
            track.correct(each.box)
            track.remember(each.feature, 0)
            track.run, track.own = track.run + 1, track.own + 1 if each.feature is None else 0
            if self.gap(track) > 1:
                track.run, track.seniority = 0, (self.t, 1)
            track.last, track.confirmed = self.t, True
        self.expire(30)
        self.start(left, "xyah")
        return [(track, track.box) for track in self.tracks if track.confirmed and not self.gap(track)]


class Byte(Plain):
    def fused(self, tracks, detections):
        overlap = overlaps(tracks, detections, 1)
        cost, halved = 1 - overlap * scores(detections), (1 - cosines(tracks, detections)) / 2
        if self.name == "botsort-reid":
            return np.minimum(cost, np.where((halved > 0.25) | (overlap < 0.5), 1, halved))
        return cost

    def vetoed(self, tracks, detections):
        d2 = distances(tracks, detections)
        veto = (d2 > GATE) | (0.98 * (1 - cosines(tracks, detections)) + 0.02 * d2 > 0.3)
        return np.where(veto, np.inf, 1 - overlaps(tracks, detections, 1))

    def step(self, detections, warp):
        byte, smile = self.name == "bytetrack", self.name == "smiletrack"
        for track in self.tracks:
            if track.confirmed:
                track.mean[7 if byte else 6 :] *= self.gap(track) == 1
                track.predict()
            if not byte:
                turn = np.kron(np.eye(4), warp[:, :2])
                track.mean = turn @ track.mean + np.r_[warp[:, 2], np.zeros(6)]
                track.cov = turn @ track.cov @ turn.T
        threshold = 0.5 if smile else 0.6
        high = [each for each in detections if each.score > threshold]
        low = [Detection(each.box, each.score) for each in detections if 0.1 < each.score < threshold]
        high = self.limited(
            self.confirmed(), high, self.vetoed if smile else self.fused, 0.9 if byte else 0.8
        )
        self.limited(self.confirmed(most=1), low, lambda *sides: 1 - overlaps(*sides, 1), 0.5)
        high = self.limited(self.tentative(), high, self.fused, 0.7)
        for track, each in self.matches.items():
            track.correct(each.box)
            track.remember(each.feature, 0.9)
            track.last, track.confirmed = self.t, True
        self.tracks = [
            each for each in self.tracks if not self.gap(each) or (each.confirmed and not each.marked)
        ]
        for track in self.tracks:
            track.marked |= self.gap(track) > 30
        born = [each for each in high if each.score >= (0.6 if smile else 0.7)]
        self.start(born, "xyah" if byte else "xywh", confirmed=self.t == 1)
        seen, lost = ([track for track in self.tracks if bool(self.gap(track)) == side] for side in (0, 1))
        doubles = [(seen[i], lost[j]) for i, j in np.argwhere(1 - overlaps(seen, lost, 1) < 0.15)]
        losers = [old if new.last - new.born > old.last - old.born else new for new, old in doubles]
        self.tracks = [track for track in self.tracks if track not in losers]
        return [(track, track.box) for track in seen if track not in losers and (track.confirmed or not byte)]


def heading(start, end):
    shift = centre(end) - centre(start)
    return shift / (np.linalg.norm(shift, axis=-1, keepdims=True) + 1e-6)


def margins(table):
    ordered = np.sort(table, axis=1)
    return np.minimum(ordered[:, -1] - ordered[:, -2], 0.5) if table.shape[1] > 1 else np.zeros(len(table))


class Sort(Plain):
    def reference(self, track):
        return track.seen[next((t for t in range(self.t - 3, self.t) if t in track.seen), track.last)].box

    def gains(self, detections):
        gain, boxes = overlaps(detections, self.tracks), np.array([each.box for each in detections])
        for column, track in enumerate(self.tracks):
            if track.seen:
                agreement = np.clip(heading(self.reference(track), boxes) @ track.direction, -1, 1)
                gain[:, column] += 0.2 * scores(detections) * np.arcsin(agreement) / np.pi
        if self.name == "deepocsort":
            alike = cosines(self.tracks, detections).T
            gain += alike * (0.75 + (margins(alike)[:, None] + margins(alike.T)) / 2)
        return gain

    def full(self, detections, tracks, overlap, pairs):
        pairs = list(zip(*pairs, strict=True))
        self.matches |= {tracks[j]: detections[i] for i, j in pairs if overlap[i, j] >= 0.3}
        discarded = [detections[i] for i, j in pairs if overlap[i, j] < 0.3]
        return [each for each in detections if each not in [*self.matches.values(), *discarded]] + discarded

    def follow_camera(self, track, warp):
        for mean, cov in [(track.mean, track.cov), *([track.saved[:2]] if track.saved else [])]:
            for pair in slice(0, 2), slice(4, 6):
                mean[pair], cov[pair, pair] = (
                    warp[:, :2] @ mean[pair],
                    warp[:, :2] @ cov[pair, pair] @ warp[:, :2].T,
                )
            mean[:2] += warp[:, 2]
        if track.saved:
            start = track.saved[2]
            start += np.tile(centre(moved(start, warp)) - centre(start), 2)
        for t in [track.last, *range(self.t - 4, self.t)]:
            if t in track.seen:
                track.seen[t].box = moved(track.seen[t].box, warp)

    def observe(self, track, each):
        if track.seen:
            track.direction = heading(self.reference(track), each.box)
        if track.saved:
            (track.mean, track.cov, start), track.saved = track.saved, ()
            for number, box in enumerate(np.linspace(start, each.box, self.gap(track) + 1)[1:]):
                if number:
                    track.predict()
                track.correct(box)
        track.seen[self.t], track.latest = Detection(each.box, each.score), each.box.copy()
        track.remember(each.feature, 0.95 + 0.05 * (1 - (each.score - 0.6) / 0.4))

    def step(self, detections, warp):
        centric = self.name != "sort"
        left = detections = [each for each in detections if each.score > 0.6 or not centric]
        for track in self.tracks:
            if self.name == "deepocsort":
                self.follow_camera(track, warp)
            track.mean[6] *= track.mean[2] + track.mean[6] > 0
            track.predict()
            track.run *= self.gap(track) == 1
        if left and self.tracks:
            overlap = overlaps(left, self.tracks)
            close = overlap > 0.3
            clear = close.sum(0).max() == close.sum(1).max() == 1
            pairs = close.nonzero() if clear else linear_sum_assignment(-self.gains(left))
            left = self.full(left, self.tracks, overlap, pairs)
        tracks = self.unmatched(lambda track: track.seen)
        overlap = overlaps(left, [track.seen[track.last] for track in tracks])
        if (overlap > 0.3).any():
            left = sorted(
                self.full(left, tracks, overlap, linear_sum_assignment(-overlap)), key=detections.index
            )
        for track in self.unmatched(lambda track: track.seen and not track.saved):
            track.saved = track.mean.copy(), track.cov.copy(), track.latest
        for track, each in self.matches.items():
            if centric:
                self.observe(track, each)
            track.correct(each.box)
            track.last, track.run = self.t, track.run + 1
        self.expire(30 if centric else 1)
        self.start(left, "xysr", confirmed=True)
        shown = [track for track in self.tracks if not self.gap(track) and (track.run >= 3 or self.t <= 3)]
        return [(track, track.seen[self.t].box if track.seen else track.box) for track in shown]


def plain_tracker(name):
    if name.startswith(("deepsort", "strongsort")):
        return Deep(name)
    if name.startswith("motdt"):
        return Motdt(name)
    return Sort(name) if name in ("sort", "ocsort", "deepocsort") else Byte(name)
