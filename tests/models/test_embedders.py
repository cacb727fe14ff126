import numpy as np
import pytest
import safetensors.torch
import torch
from small_models import CPU, frame_of, scene

from trackshake.core.errors import InputError
from trackshake.models import osnet
from trackshake.models.loading import Loader
from trackshake.sources.images import read_image

BOXES = np.array([[10.0, 20, 60, 150], [200, 30, 260, 180]])
FRAME = frame_of(scene())


@pytest.mark.parametrize(
    ("name", "parameters", "entries"),
    [
        ("osnet-x1.0", 2_169_508, 565),
        ("osnet-x0.75", 1_285_754, 565),
        ("osnet-x0.5", 630_034, 565),
        ("osnet-x0.25", 201_864, 565),
        ("osnet-ibn-x1.0", 2_170_532, 566),
        ("osnet-ain-x1.0", 2_169_508, 550),
    ],
)
def test_osnet_layouts_have_the_published_counts(name, parameters, entries):
    with torch.device("meta"):
        network = osnet.build(name)
    assert sum(part.numel() for part in network.parameters()) == parameters
    assert len(network.state_dict()) == entries


@pytest.mark.parametrize("name", ["osnet-x0.25", "osnet-ibn-x1.0", "osnet-ain-x1.0"])
def test_osnet_loads_a_torchreid_run_and_tuned_equals_plain(name, load, plain, tmp_path):
    torch.manual_seed(0)
    network = osnet.build(name)
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
    network(torch.rand(4, 3, 64, 32))  # gives the norms statistics worth folding
    state = network.state_dict() | {"classifier.weight": torch.zeros(751, 512)}
    run = {"state_dict": {f"module.{key}": value for key, value in state.items()}, "rank1": np.float32(0.9)}
    torch.save(run, tmp_path / "model.pth.tar-60")
    choice = f"{name}:weights={tmp_path / 'model.pth.tar-60'}"
    found = load.embedder(choice).embed(FRAME, BOXES)
    assert found.shape == (2, 512)
    np.testing.assert_allclose(found, plain.embedder(choice).embed(FRAME, BOXES), atol=1e-3)


def test_osnet_features_equal_the_golden_ones(data, weights):
    golden, embedder = np.load(data / "golden/MOT17-09.npz"), Loader(CPU, weights).embedder("osnet-x0.25")
    for number in (264, 400):
        frame = frame_of(read_image(data / f"MOT17/train/MOT17-09-FRCNN/img1/{number:06d}.jpg"))
        rows = golden["frame"] == number
        np.testing.assert_allclose(
            embedder.embed(frame, golden["xyxy"][rows]), golden["feature"][rows], atol=1e-3
        )


def test_rough_gradients_point_the_same_way(weights, street):
    embedder = Loader(CPU, weights).embedder("osnet-x0.25")
    left, top, right, bottom = street[1][0].clip(0).astype(int)
    patch = frame_of(street[0])[:, top:bottom, left:right].requires_grad_()
    exact, rough = (
        torch.autograd.grad(embedder.features([patch], rough=rough).sum(), patch)[0]
        for rough in (False, True)
    )
    assert torch.cosine_similarity(exact.flatten(), rough.flatten(), 0) > 0.5


def test_boxes_off_the_image(weights):
    embedder, frame = Loader(CPU, weights).embedder("osnet-x0.25"), frame_of(scene(size=(480, 640)))
    outside, half_in, normal = [700.0, 100, 740, 180], [-20.0, 100, 20, 180], [300.0, 100, 340, 180]
    found = embedder.embed(frame, np.array([outside, half_in, normal]))
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), 1, atol=1e-5)
    alone = embedder.embed(frame, np.array([[0.0, 100, 20, 180], normal]))
    np.testing.assert_allclose(found[1:], alone, atol=1e-5)
    assert embedder.embed(frame, np.empty((0, 4))).shape == (0, 512)


def test_osnet_refuses_another_width(load, weights):
    with pytest.raises(InputError, match=r"not weights for osnet-x0\.5: .* has shape"):
        load.embedder(f"osnet-x0.5:weights={weights / 'osnet_x0_25_msmt17.pth'}")


@pytest.fixture
def timm():
    return pytest.importorskip("timm")


def saved(timm, name, folder, **arguments):
    torch.manual_seed(0)
    model = timm.create_model(name, **arguments).eval()
    safetensors.torch.save_file(model.state_dict(), folder / "timm.safetensors")
    return model, f"timm/{name}:weights={folder / 'timm.safetensors'}"


@pytest.mark.parametrize("name", ["test_resnet", "test_efficientnet", "test_vit"])
def test_timm_features_are_the_models_own(name, timm, load, tmp_path):
    model, choice = saved(timm, name, tmp_path)
    embedder, crop = load.embedder(f"{choice},size=160x160"), FRAME[:, :160, :160]
    described = timm.data.resolve_model_data_config(model)
    mean, deviation = (torch.tensor(described[key]).view(3, 1, 1) for key in ("mean", "std"))
    model.reset_classifier(0)
    wanted = torch.nn.functional.normalize(model(((crop - mean) / deviation)[None]))
    torch.testing.assert_close(embedder.features([crop]), wanted, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("name", "size"), [("test_vit", (256, 128)), ("vit_small_patch14_dinov2", (252, 126))]
)
def test_timm_transformers_take_upright_crops(name, size, timm, load, tmp_path):
    embedder = load.embedder(saved(timm, name, tmp_path)[1])
    assert embedder.crop_size == size
    patch = FRAME[:, :90, :40].clone().requires_grad_()
    assert torch.autograd.grad(embedder.features([patch], rough=True)[0, 0], patch)[0].any()


def test_timm_refuses_wrong_names_and_weights(timm, load, tmp_path):
    for name in ("resnet19", "resnet18.no_such_tag"):
        with pytest.raises(InputError, match=f"timm has no model '{name}'"):
            load.embedder(f"timm/{name}")
    model, choice = saved(timm, "test_resnet", tmp_path)
    with pytest.raises(InputError, match="not weights for timm/test_vit"):
        load.embedder(choice.replace("timm/test_resnet", "timm/test_vit"))
    for kept in (slice(1, None), slice(0)):
        safetensors.torch.save_file(
            dict(list(model.state_dict().items())[kept]), tmp_path / "timm.safetensors"
        )
        with pytest.raises(InputError, match="not weights for timm/test_resnet"):
            load.embedder(choice)


def test_timm_resnet_from_the_hub_tells_people_apart(timm, load, from_hub, street, capfd):
    embedder = from_hub(load.embedder, "timm/resnet18.a1_in1k")
    assert capfd.readouterr() == ("", "")
    frame, people = frame_of(street[0]), street[1]
    likeness = embedder.embed(frame, people) @ embedder.embed(frame, people + 4).T
    assert likeness.argmax(1).tolist() == list(range(len(people)))
