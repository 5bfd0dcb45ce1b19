import numpy as np
import pytest
import torch

from pcc_ros import Completer, InputError, read_cloud
from pcc_ros.gan.weights import FORMAT, SHIPPED, SHIPPED_OBJECT, SHIPPED_REFINER, load_weights, save_weights
from pcc_ros.io.store import load_arrays, save_arrays
from pcc_ros.training.recipe import RECIPES, SceneRecipe, ShapeRecipe


def test_the_shipped_weights_are_small_and_carry_their_recipe():
    screened, whole = load_arrays(SHIPPED, FORMAT)[1], load_arrays(SHIPPED_OBJECT, FORMAT)[1]
    tuned = screened["started_from"]
    assert max(path.stat().st_size for path in (SHIPPED, SHIPPED_OBJECT, SHIPPED_REFINER)) < 10e6
    assert ShapeRecipe(**load_arrays(SHIPPED_REFINER, FORMAT)[1]["recipe"]) == RECIPES["refiner"]
    assert SceneRecipe(**tuned["started_from"]["recipe"]) == RECIPES["scene"]
    assert ShapeRecipe(**whole["recipe"]) == RECIPES["object"]
    for stage in (screened, tuned, tuned["started_from"]):
        assert stage["figures"]["step"] == stage["recipe"]["steps"]
    assert min(tuned["recipe"]["adversarial"], whole["recipe"]["adversarial"]) > 0


def test_weights_of_version_1_open_and_screen_nothing_out(tmp_path, data):
    arrays = {name: values for name, values in load_arrays(SHIPPED, FORMAT)[0].items() if "screener" not in name}
    save_arrays(tmp_path / "old", arrays, (FORMAT[0], 1), {"architecture": "scene"})
    old, new = Completer("lidar", "cpu", tmp_path / "old"), Completer("lidar", "cpu")
    for path in sorted((data / "semantic_kitti" / "velodyne").iterdir())[::2]:  # and the screener loses no object
        unscreened, screened = (each.complete(read_cloud(path)).objects for each in (old, new))
        wanted, found = ([len(o.measured) for o in each if o.declined is None] for each in (unscreened, screened))
        assert len(wanted) > 5
        assert found == wanted


def test_later_weights_without_their_screener_are_refused(tmp_path):
    arrays = {name: values for name, values in load_arrays(SHIPPED, FORMAT)[0].items() if "screener" not in name}
    save_arrays(tmp_path / "w", arrays, FORMAT, {"architecture": "scene"})
    with pytest.raises(InputError, match="does not fit"):
        load_weights(tmp_path / "w")


def test_weights_survive_a_round_trip(tmp_path):
    model = load_weights(SHIPPED)
    save_weights(tmp_path / "w", model, {})
    again = load_weights(tmp_path / "w").state_dict()
    assert all(torch.equal(value, again[name]) for name, value in model.state_dict().items())


DAMAGE = {
    "does not exist": lambda path, content: None,
    "is damaged or is not": lambda path, content: path.write_bytes(content[: len(content) // 2]),
    "checksum": lambda path, content: path.write_bytes(content[:-99] + bytes([content[-99] ^ 1]) + content[-98:]),
    "not safetensors": lambda path, content: torch.save({"a": torch.ones(1)}, path),
    "version 3.*upgrade": lambda path, content: save_arrays(path, {}, (FORMAT[0], 3)),
    "holds pcc_ros views": lambda path, content: save_arrays(path, {}, ("pcc_ros views", 1)),
    "does not fit": lambda path, content: save_arrays(path, {"a": np.ones(1)}, FORMAT),
    "unknown model 'new'": lambda path, content: save_arrays(path, {}, FORMAT, {"architecture": "new"}),
    "holds a refiner": lambda path, content: path.write_bytes(SHIPPED_REFINER.read_bytes()),
    "not finite": lambda path, content: save_arrays(path, {"a": np.full(1, np.nan)}, FORMAT),
}


@pytest.mark.parametrize("words", DAMAGE)
def test_missing_or_corrupt_weights_are_an_error(tmp_path, words):
    DAMAGE[words](tmp_path / "w", SHIPPED.read_bytes())
    with pytest.raises(InputError, match=words):
        Completer("lidar", weights=tmp_path / "w")
