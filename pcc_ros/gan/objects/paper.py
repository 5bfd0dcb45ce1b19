"""The paper's three networks, layer for layer. Widths that it leaves out are those of its released code."""

from torch import Tensor, nn

from pcc_ros.gan.objects.base import Drawing, ShapeModel, mlp, unit

LATENT = 64


class _Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.each, self.whole = mlp(3, 32, LATENT), nn.Linear(LATENT, LATENT)

    def forward(self, partial: Tensor) -> Tensor:
        latent: Tensor = self.whole(self.each(partial.mT).relu().mean(dim=1))
        return latent


class _Generator(nn.Module):
    def __init__(self, points: int, normals: bool) -> None:
        super().__init__()
        self.channels = 6 if normals else 3
        self.layers = mlp(LATENT, 256, 512, 1024, 2048, 4096, points * self.channels)

    def forward(self, latent: Tensor) -> Drawing:
        values = self.layers(latent).float().tanh().unflatten(1, (self.channels, -1))
        return Drawing(values[:, :3], unit(values[:, 3:]) if self.channels == 6 else None)


class PaperModel(ShapeModel):
    """Two shared layers with average pooling into 64 numbers, and six fully connected layers out of them."""

    noise_size = LATENT

    def __init__(self, points: int, normals: bool) -> None:
        super().__init__(points, normals)
        self.encoder, self.generator = _Encoder(), _Generator(points, normals)


class PaperDiscriminator(nn.Module):
    """Three convolutions, max pooling and three fully connected layers. The losses apply its sigmoid."""

    def __init__(self) -> None:
        super().__init__()
        widths = ((3, 64), (64, 128), (128, 256))
        self.each = nn.Sequential(*(layer for pair in widths for layer in (nn.Conv1d(*pair, 1), nn.ReLU())))
        self.whole = mlp(256, 128, 64, 1)

    def forward(self, points: Tensor) -> Tensor:
        """(B,) logits that (B, 3, N) points are a real shape."""
        logits: Tensor = self.whole(self.each(points).max(dim=2).values)
        return logits[:, 0].float()
