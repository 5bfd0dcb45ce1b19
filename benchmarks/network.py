"""Objects through the scene model, beside the paper's: python benchmarks/network.py [cpu|cuda]

Each time runs from NumPy inputs to NumPy points, so it holds the copies to and from a GPU.
"""

import sys
from functools import partial

import numpy as np

from pcc_ros.evaluation.paper.timings import milliseconds
from pcc_ros.gan.device import device_name
from pcc_ros.gan.inference import Network
from pcc_ros.gan.objects.paper import PaperModel
from pcc_ros.gan.objects.running import draw_shapes
from pcc_ros.gan.views import FEATURES, Views
from pcc_ros.gan.weights import SHIPPED


def through(network, views):
    assessment = network.assess(views)
    return network.generate([assessment.code(row) for row in range(len(views.features))], ())


def main(device="auto"):
    rng, network = np.random.default_rng(0), Network(SHIPPED, device)
    paper = PaperModel(2048, normals=True).eval().to(network.device)
    print(" ", device_name(network.device), network.fault)
    for count in (1, 16, 128):
        views = Views(rng.random((count, FEATURES), np.float32), np.tile(np.eye(4), (count, 1, 1)))
        ours = milliseconds(partial(through, network, views), network.device, 200)
        theirs = milliseconds(partial(draw_shapes, paper, list(rng.random((count, 1024, 3)))), network.device, 10)
        print(f"{count:4} objects: ours {ours:6.2f} ms, paper {theirs:7.2f} ms, {theirs / ours:5.1f} x")


if __name__ == "__main__":
    main(*sys.argv[1:2])
