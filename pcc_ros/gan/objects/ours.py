"""Our single-object model.

One short vector cannot carry a chair's legs, so the generator also sees the scan. It sketches the whole shape from
the latent code. Each point of the sketch then looks at the scan around itself and around its two mirror images,
moves, and splits into eight. Each of those either stands free or settles on what the scan shows there.
"""

import torch
from torch import Tensor, nn

from pcc_ros.gan.neighbours import nearest, offsets_nearby, pick
from pcc_ros.gan.networks import Residual
from pcc_ros.gan.objects.base import INPUT_POINTS, Drawing, ShapeModel, mlp, unit

_BASIS, _LATENT, _NOISE = 10, 448, 16
_WIDTH, _TRAITS, _CHILDREN = 64, 8, 8
_CUES = 3 * 9
_BLUR = 0.5  # on the code that stands for noise. Against it, training spreads the shapes over that code's sphere


class _Encoder(nn.Module):
    """A residual MLP on the distances from a fixed lattice to the scan."""

    basis: Tensor

    def __init__(self) -> None:
        super().__init__()
        lattice = torch.cartesian_prod(*[torch.linspace(-0.8, 0.8, _BASIS)] * 3)
        self.register_buffer("basis", lattice[lattice.norm(dim=1) < 1.05].T.contiguous())
        first = nn.Linear(self.basis.shape[1] + 6, _LATENT)
        self.body = nn.Sequential(first, Residual(_LATENT), Residual(_LATENT), nn.LayerNorm(_LATENT))
        self.summary = nn.Linear(_LATENT, _NOISE)

    def forward(self, scan: Tensor) -> Tensor:
        basis = self.basis.expand(len(scan), -1, -1)
        distance = ((pick(scan, nearest(basis, scan)) - basis).square().sum(dim=1)).sqrt()
        extent = 10 * torch.cat([scan.amin(dim=2) + 0.4, scan.amax(dim=2) - 0.4], dim=1)
        latent: Tensor = self.body(torch.cat([6 * distance / (distance + 0.2) - 3.5, extent], dim=1))
        return latent


class _Generator(nn.Module):
    mirrors: Tensor

    def __init__(self, points: int, normals: bool) -> None:
        super().__init__()
        self.channels, count = 6 if normals else 3, points // _CHILDREN
        self.register_buffer("mirrors", torch.tensor([(1.0, -1, 1), (1, 1, -1), (1, 1, 1)])[:, :, None])
        self.body = nn.Sequential(Residual(_LATENT), Residual(_LATENT), nn.LayerNorm(_LATENT))
        self.sketch, self.traits = nn.Linear(_LATENT, 3 * count), nn.Linear(_LATENT, _TRAITS * count)
        nn.init.normal_(self.sketch.bias, std=2.0)
        self.own, self.mood = nn.Parameter(0.3 * torch.randn(count, _WIDTH)), nn.Linear(_LATENT, _WIDTH)
        self.first, self.second = mlp(_CUES + 3 + _TRAITS, _WIDTH, _WIDTH), mlp(_CUES + 3 + _WIDTH, _WIDTH, _WIDTH)
        self.context, self.step = mlp(2 * _WIDTH, 256, 2 * _WIDTH), mlp(_WIDTH, _WIDTH, 3)
        self.leaves = mlp(_WIDTH, _WIDTH, _CHILDREN * 4 + 9)

    @torch.no_grad()
    def _look(self, points: Tensor, scan: Tensor, sighted: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """The (B, count, 3, 3, N) offsets to the scan and its images, their lengths, and (B, N, _CUES) about them."""
        offsets = offsets_nearby((points[:, :, None] * self.mirrors).flatten(2), scan, count)
        offsets = offsets.permute(0, 2, 3, 1).unflatten(3, (3, -1)) * self.mirrors
        length = offsets.square().sum(dim=2, keepdim=True).sqrt() + (1 - sighted[:, None, None])
        closeness = 1 / (1 + (16 * length).square())
        pull = 24 * offsets * closeness
        far = length.amin(dim=1).add(0.01).log() / 2 + 1
        cues = [pull.mean(dim=1), pull.square().mean(dim=1), closeness.mean(dim=1), closeness.amax(dim=1), far]
        return offsets, length, (2 * sighted * torch.cat(cues, dim=1).flatten(1, 2)).mT

    def forward(self, latent: Tensor, scan: Tensor, sighted: Tensor) -> Drawing:
        latent = self.body(latent)
        with torch.autocast(latent.device.type, enabled=False):  # bfloat16 cannot place a point to within 0.004
            sketch = 0.1 * self.sketch(latent.float()).unflatten(1, (3, -1))
        cues = self._look(sketch, scan[:, :, : INPUT_POINTS // 2], sighted, 4)[2]
        traits = self.traits(latent).unflatten(1, (-1, _TRAITS))
        features = self.first(torch.cat([cues, 3 * sketch.detach().mT, traits], dim=2))
        features = features + (self.own + self.mood(latent)[:, None]).to(features.dtype)
        pooled = torch.cat([features.relu().mean(dim=1), features.amax(dim=1)], dim=1)
        gain, shift = self.context(pooled)[:, None].chunk(2, dim=2)
        features = features * (1 + 0.3 * gain) + 0.3 * shift
        moved = sketch + 0.1 * self.step(features).float().mT

        offsets, length, cues = self._look(moved, scan, sighted, _CHILDREN)
        features = features + self.second(torch.cat([cues, 3 * moved.detach().mT, features], dim=2))
        leaves = self.leaves(features).mT.float().contiguous()
        free, restless, trust, reach, facing = leaves.split([3 * _CHILDREN, _CHILDREN, 3, 3, 3], dim=1)
        votes = 4 * trust[:, None] - 24 * reach.exp()[:, None] * length[:, :, 0] - 1e4 * (1 - sighted[:, None])
        shares = torch.cat([votes, 2 * restless[:, :, None]], dim=2).softmax(dim=2)
        settled = (shares[:, :, None, :3] * offsets).sum(dim=3) + moved.detach()[:, None] * (1 - shares[:, :, 3:])
        points = settled + shares[:, :, 3:] * (moved[:, None] + 0.1 * free.unflatten(1, (_CHILDREN, 3)))
        normals = unit(facing).repeat(1, 1, _CHILDREN) if self.channels == 6 else None
        return Drawing(points.transpose(1, 2).flatten(2), normals, (sketch,))


class ObjectModel(ShapeModel):
    """Its code is a latent vector, the scan, and whether the generator may look at that."""

    noise_size = _NOISE
    encoder: _Encoder

    def __init__(self, points: int, normals: bool) -> None:
        super().__init__(points, normals)
        self.encoder = _Encoder()
        self.generator, self.from_noise = _Generator(points, normals), mlp(_NOISE, 256, _LATENT)

    def encode(self, partial: Tensor, blind: int) -> tuple[Tensor, ...]:
        """See `ShapeModel`."""
        latent = self.encoder(partial).float()
        if blind:
            gist = unit(self.encoder.summary(latent[:blind]).float())
            latent = torch.cat([self.code_of(gist + _BLUR / _NOISE**0.5 * torch.randn_like(gist))[0], latent[blind:]])
        return latent, partial, (torch.arange(len(partial), device=partial.device) >= blind).view(-1, 1, 1)

    def code_of(self, noise: Tensor) -> tuple[Tensor, ...]:
        """See `ShapeModel`."""
        latent = 3 * self.from_noise(unit(noise) * _NOISE**0.5).float()
        return latent, noise.new_zeros(len(noise), 3, INPUT_POINTS), noise.new_zeros(len(noise), 1, 1)
