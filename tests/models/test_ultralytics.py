import subprocess

import numpy as np
import pytest
import torch
from small_models import frame_of, scene, small_detector

from trackshake.core.errors import InputError

pytestmark = pytest.mark.outside


def test_detections_equal_the_packages_own(load, tmp_path):
    image = scene(size=(80, 160))  # needs padding above and below
    choice = small_detector("ultralytics", tmp_path, image)
    from ultralytics import YOLO

    (theirs,) = YOLO(tmp_path / "yolo11n.pt").predict(
        image[..., ::-1].copy(), imgsz=(96, 160), conf=0.1, iou=0.5, agnostic_nms=True, verbose=False
    )
    found = load.detector(choice, classes="person+1").detect(frame_of(image))
    assert len(found) == len(theirs.boxes) > 2
    np.testing.assert_allclose(found.score, theirs.boxes.conf, atol=2e-3)
    np.testing.assert_allclose(found.xyxy.clip(0, [160, 80] * 2), theirs.boxes.xyxy, atol=0.1)


def test_code_in_a_checkpoint_is_not_run(load, tmp_path):
    class Code:
        def __reduce__(self):
            return subprocess.call, (["touch", str(tmp_path / "ran")],)

    choice = small_detector("ultralytics", tmp_path)
    content = torch.load(tmp_path / "yolo11n.pt", weights_only=False)
    torch.save(content | {"train_args": Code()}, tmp_path / "yolo11n.pt")
    assert len(load.detector(choice).detect(frame_of(scene())))
    torch.save({"model": Code()}, tmp_path / "yolo11n.pt")
    with pytest.raises(InputError, match="not a checkpoint of Ultralytics YOLO"):
        load.detector(choice)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [("yolo11s", "not weights for"), ("yolo11q", "has no detector"), ("yolo11n-seg", "has no detector")],
)
def test_wrong_names_are_refused(name, message, load, tmp_path):
    choice = small_detector("ultralytics", tmp_path)
    with pytest.raises(InputError, match=message):
        load.detector(choice.replace("ultralytics/yolo11n:", f"ultralytics/{name}:"))


def test_nothing_is_downloaded(load):
    with pytest.raises(InputError, match=r"pass a file as ultralytics/yolo11n:weights=FILE\.pt"):
        load.detector("ultralytics/yolo11n")
