"""Two supervised baselines, which share PCN's encoder: PCN (Yuan et al. 2018) and TopNet (Tchapmi et al. 2019)."""

import torch
from torch import Tensor, nn

from pcc_ros.gan.objects.base import Drawing, ShapeModel, mlp

_CODE, _NODE = 1024, 8


def _with_code(each: Tensor, code: Tensor) -> Tensor:
    return torch.cat([each, code[:, None].expand(-1, each.shape[1], -1).to(each.dtype)], dim=2)


class _StackedPointNets(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = mlp(3, 128, 256), mlp(512, 512, _CODE)

    def forward(self, partial: Tensor) -> Tensor:
        each = self.first(partial.mT)
        code: Tensor = self.second(_with_code(each, each.max(dim=1).values)).max(dim=1).values
        return code


class _Folding(nn.Module):
    """Coarse points from an MLP, and a grid of 2 x 2 folded around each."""

    grid: Tensor

    def __init__(self, points: int) -> None:
        super().__init__()
        self.coarse, self.fold = mlp(_CODE, 1024, 1024, 3 * points // 4), mlp(5 + _CODE, 512, 512, 3)
        self.register_buffer("grid", 0.05 * torch.tensor([(-1, -1), (-1, 1), (1, -1), (1, 1)]))

    def forward(self, code: Tensor) -> Drawing:
        coarse = self.coarse(code).float().unflatten(1, (-1, 3))
        centres = coarse[:, :, None].expand(-1, -1, 4, -1).flatten(1, 2)
        seeds = torch.cat([centres, self.grid.repeat(len(code), coarse.shape[1], 1)], dim=2)
        return Drawing((centres + self.fold(_with_code(seeds, code))).mT, sketches=(coarse.mT,))


class _Tree(nn.Module):
    """A rooted tree, in which every node reads the code and has four children. The leaves are points."""

    def __init__(self, points: int) -> None:
        super().__init__()
        self.root = mlp(_CODE, 256, 64, _NODE * points // 256)
        widths = (_NODE, _NODE, _NODE, 3)
        self.levels = nn.ModuleList(mlp(_NODE + _CODE, 512, 256, 128, 4 * width) for width in widths)

    def forward(self, code: Tensor) -> Drawing:
        nodes = self.root(code).tanh().unflatten(1, (-1, _NODE))
        for level in self.levels:
            nodes = level(_with_code(nodes, code)).float().tanh().unflatten(2, (4, -1)).flatten(1, 2)
        return Drawing(nodes.mT)


class PCN(ShapeModel):
    """The Point Completion Network."""

    def __init__(self, points: int, normals: bool) -> None:
        super().__init__(points, False)
        self.encoder, self.generator = _StackedPointNets(), _Folding(points)


class TopNet(ShapeModel):
    """The structural point cloud decoder."""

    def __init__(self, points: int, normals: bool) -> None:
        super().__init__(points, False)
        self.encoder, self.generator = _StackedPointNets(), _Tree(points)
