"""Draw the README's picture from a finished demo.

trackshake demo && python scripts/draw_demo_picture.py runs/demo docs/demo.png
"""

import argparse
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

import trackshake
from trackshake.api.demo import SEQUENCE
from trackshake.core.geometry import aligned_iou
from trackshake.report.cases import choose_case
from trackshake.report.drawing import colour_of
from trackshake.report.reading import Reader

TRACKER = "deepsort-paper"
CAPTION_HEIGHT, GAP = 44, 8
DARK, RED, GREEN = (34, 40, 50), (184, 48, 52), (30, 116, 78)


def pane(frame, title, colour, tracks=(), stressed=()):
    picture = Image.new("RGB", (frame.width, CAPTION_HEIGHT + frame.height), colour)
    picture.paste(frame, (0, CAPTION_HEIGHT))
    draw = ImageDraw.Draw(picture)
    draw.text((14, CAPTION_HEIGHT / 2), title, "white", ImageFont.load_default(24), "lm")
    boxes = {track: (tracks[track] + (0, CAPTION_HEIGHT) * 2).round().tolist() for track in tracks}
    for track, box in boxes.items():
        draw.rectangle(box, outline=colour_of(track), width=3 if track in stressed else 1)
    for track, (left, top, _, _) in boxes.items():
        size = 24 if track in stressed else 16
        draw.rectangle((left, top - size, left + size, top), colour_of(track))
        middle = left + size / 2, top - size / 2
        draw.text(middle, str(track), "black", ImageFont.load_default(size - 2), "mm")
    return picture


def boxes_by_id(run, number):
    rows = run.tracks.between(number, number)
    return dict(zip(rows.id.tolist(), rows.xyxy, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    results = trackshake.open_run(arguments.run).results
    reader = Reader(arguments.run, results.settings, footage=True)
    bare = reader.compare(choose_case(results, TRACKER, "banktweak", "none", None))
    guarded = reader.compare(choose_case(results, TRACKER, "banktweak", "guard", bare.case.number))

    def swaps(both):
        outcomes = both.case.score.outcomes
        return f"{outcomes.count('swapped')} of {len(outcomes)} pairs swapped"

    number, perturbed = bare.check, bare.window[2]
    clean, attacked, defended = (
        boxes_by_id(run, number) for run in (bare.clean, bare.attacked, guarded.attacked)
    )
    moved = {track for track in clean.keys() & attacked if aligned_iou(clean[track], attacked[track]) < 0.5}
    frame = Image.open(arguments.run / SEQUENCE / f"img1/{number:06d}.jpg")
    panes = [
        pane(frame, f"Frame {number}, no attack", DARK, clean, moved),
        pane(
            Image.open(BytesIO(bare.attacked.previews[perturbed])),
            f"Frame {perturbed}, one of five perturbed by up to {results.settings.eps}/255",
            DARK,
        ),
        pane(frame, f"Frame {number}, after the attack: {swaps(bare)}", RED, attacked, moved),
        pane(frame, f"The same with the guard: {swaps(guarded)}", GREEN, defended, moved),
    ]
    width, height = panes[0].size
    sheet = Image.new("RGB", (2 * width + GAP, 2 * height + GAP), "white")
    for index, picture in enumerate(panes):
        sheet.paste(picture, (index % 2 * (width + GAP), index // 2 * (height + GAP)))
    sheet.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=200).save(arguments.picture, optimize=True)


if __name__ == "__main__":
    main()
