from dataclasses import asdict

import numpy as np
import pytest
import torch

from pcc_ros import Completer, InputError
from pcc_ros.gan.weights import FORMAT, SHIPPED, load_weights, save_weights
from pcc_ros.io.store import load_arrays, save_arrays
from pcc_ros.training.recipe import Recipe


def test_the_shipped_weights_are_small_and_carry_their_recipe():
    notes = load_arrays(SHIPPED, FORMAT)[1]
    assert SHIPPED.stat().st_size < 10e6
    assert notes["started_from"]["recipe"] == asdict(Recipe())
    for stage in (notes, notes["started_from"]):
        assert stage["figures"]["step"] == stage["recipe"]["steps"]
        assert stage["recipe"]["adversarial"] > 0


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
    "version 2.*upgrade": lambda path, content: save_arrays(path, {}, (FORMAT[0], 2)),
    "holds pcc_ros views": lambda path, content: save_arrays(path, {}, ("pcc_ros views", 1)),
    "does not fit": lambda path, content: save_arrays(path, {"a": np.ones(1)}, FORMAT),
    "not finite": lambda path, content: save_arrays(path, {"a": np.full(1, np.nan)}, FORMAT),
}


@pytest.mark.parametrize("words", DAMAGE)
def test_missing_or_corrupt_weights_are_an_error(tmp_path, words):
    DAMAGE[words](tmp_path / "w", SHIPPED.read_bytes())
    with pytest.raises(InputError, match=words):
        Completer("lidar", weights=tmp_path / "w")
