import numpy as np
import pytest
import safetensors.torch
import torch
from small_models import CPU, frame_of, scene, small_detector

from trackshake.core.errors import InputError
from trackshake.core.geometry import iou
from trackshake.models.loading import Loader
from trackshake.models.pixels import Standardise

transformers = pytest.importorskip("transformers")

FRAME = frame_of(scene(size=(96, 160)))


@pytest.mark.parametrize("family", ["detr", "deformable-detr"])
def test_candidates_equal_the_librarys_decoding(family, load, tmp_path):
    choice = small_detector(family, tmp_path, scene(size=(96, 160)))
    with torch.no_grad():
        outputs = transformers.AutoModelForObjectDetection.from_pretrained(tmp_path / family)(
            Standardise()(FRAME[None])
        )
    processor = getattr(transformers, f"{family.title().replace('-', '')}ImageProcessor")()
    (wanted,) = processor.post_process_object_detection(outputs, 0.2, [(96, 160)])
    assert set(wanted["labels"].tolist()) == {1}
    order = wanted["scores"].argsort(descending=True)
    found = load.detector(f"{choice},score=0.2").detect(FRAME)
    np.testing.assert_allclose(found.score, wanted["scores"][order], atol=1e-3)
    np.testing.assert_allclose(found.xyxy, wanted["boxes"][order], atol=0.1)


def test_classes_by_name_and_by_number(load, tmp_path):
    choice = small_detector("detr", tmp_path)
    person, car, both = (
        load.detector(choice, text).candidates(FRAME).scores for text in ("1", "car", "0+person")
    )
    assert not torch.equal(person, car)
    assert torch.equal(both, torch.maximum(person, car))


def test_the_models_folder_stands_in_for_the_hub(tmp_path):
    (tmp_path / "SenseTime").mkdir()
    small_detector("deformable-detr", tmp_path / "SenseTime")
    assert len(Loader(CPU, tmp_path).detector("deformable-detr:size=96x160").candidates(FRAME).scores) == 60


def test_wrong_folders_are_refused(load, tmp_path, capfd):
    choice, path = small_detector("detr", tmp_path), tmp_path / "detr/model.safetensors"
    capfd.readouterr()
    with pytest.raises(InputError, match=r"not a folder with config\.json and model\.safetensors"):
        load.detector(f"detr:weights={tmp_path}")
    with pytest.raises(InputError, match="not weights for deformable-detr"):
        load.detector(f"deformable-{choice}")
    state = safetensors.torch.load(path.read_bytes())
    del state["class_labels_classifier.bias"]
    safetensors.torch.save_file(state, path)
    with pytest.raises(InputError, match=r"it lacks class_labels_classifier\.bias"):
        load.detector(choice)
    path.write_bytes(b"broken")
    with pytest.raises(InputError, match="not weights for detr"):
        load.detector(choice)
    assert capfd.readouterr() == ("", "")


def test_detr_from_the_hub_finds_real_pedestrians(load, from_hub, street, capfd):
    detector = from_hub(load.detector, "detr:size=320x576")
    assert capfd.readouterr() == ("", "")
    image, people = street
    for rough in (False, True):
        found = detector.select(detector.candidates(frame_of(image), rough=rough))
        assert (iou(people, found.xyxy[found.score >= 0.4]).max(1) >= 0.5).mean() >= 0.8
