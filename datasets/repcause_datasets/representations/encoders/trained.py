"""Attribute classifiers whose layer before the last is the representation."""

import math

from torch import Tensor, nn

WIDTHS = (16, 32, 32, 32)
FIRST_MAP = 16  # the first convolution strides down to at most this many rows


class AttributeNetwork(nn.Module):
    """Bytes of shape (n, height, width, channels) → representations (n, dim) → class scores."""

    def __init__(self, architecture: str, shape: tuple[int, ...], dim: int, classes: int) -> None:
        super().__init__()
        height, width, channels = shape
        if architecture == "cnn":
            self.channels, self.body = channels, _cnn(height, width, channels, dim)
        else:
            from torchvision.models import get_model

            self.channels, self.body = 3, get_model(architecture, weights=None, num_classes=dim)
        self.classifier = nn.Linear(dim, classes)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        values = pixels.expand(-1, -1, -1, self.channels).float().div_(127.5).sub_(1)
        representations = self.body(values.permute(0, 3, 1, 2))
        return representations, self.classifier(representations)


def _cnn(height: int, width: int, channels: int, dim: int) -> nn.Sequential:
    """Four convolutions and a linear layer. Nothing is pooled: where a thing is, matters."""
    layers: list[nn.Module] = []
    stride = math.ceil(height / FIRST_MAP)
    for outputs in WIDTHS:
        kernel = max(stride, 3)
        padding = (kernel - stride + 1) // 2
        convolution = nn.Conv2d(channels, outputs, kernel, stride, padding, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
        height, width = ((side + 2 * padding - kernel) // stride + 1 for side in (height, width))
        channels, stride = outputs, 2
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(channels * height * width, dim))
