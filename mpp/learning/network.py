"""The voting network: a U-Net from half the resolution down to a sixteenth."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTHS = (32, 48, 96, 160)
DEPTHS = (1, 1, 2, 3)  # Residual blocks on the way down.
OUTPUTS = 8


def convolution(before: int, after: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(before, after, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(after))


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = convolution(width, width), convolution(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(x + self.second(functional.relu(self.first(x))))


class Network(nn.Module):
    """From the output of `with_local_contrast`, eight numbers for each pixel.

    0, 1  logits of lying inside an object, and of the vote being right
    2, 3  the way to the object's centre, in tens of pixels
    4     log(radius / 10)
    5, 6  log(aspect) times the cosine and the sine of twice the angle
    7     the logit of lying on an outline, which only speeds up the learning
    """

    def __init__(self) -> None:
        super().__init__()
        steps = zip((6, *WIDTHS), WIDTHS, (4, 2, 2, 2), DEPTHS, strict=False)
        self.down = nn.ModuleList(
            nn.Sequential(convolution(a, b, size, 2), nn.ReLU(), *(Residual(b) for _ in range(n)))
            for a, b, size, n in steps
        )
        self.narrow = nn.ModuleList(convolution(b, a, 1) for a, b in pairwise(WIDTHS))
        self.up = nn.ModuleList(Residual(width) for width in WIDTHS[:-1])
        self.head = nn.Conv2d(WIDTHS[0], 4 * OUTPUTS, 1)

    def forward(self, x: Tensor) -> Tensor:
        return functional.pixel_shuffle(self.head(self.features(x)), 2)

    def features(self, x: Tensor) -> Tensor:
        skips = [x := down(x) for down in self.down]
        for k in reversed(range(len(self.up))):
            x = self.up[k](skips[k] + functional.interpolate(self.narrow[k](x), scale_factor=2.0))
        return x


def with_local_contrast(image: Tensor) -> Tensor:
    """The three colours, then each less its local mean and over the local spread.

    Faint objects then look like strong ones, whatever else the picture holds.
    """

    def around(values: Tensor) -> Tensor:
        coarse = functional.avg_pool2d(values, 8)
        coarse = functional.avg_pool2d(coarse, 5, 1, 2, count_include_pad=False)
        return functional.interpolate(coarse, scale_factor=8.0, mode="bilinear")

    detail = image - around(image)
    spread = around((detail * detail).mean(1, keepdim=True)).sqrt()
    return torch.cat([image, (0.7 * detail / (spread + 0.01)).clamp(-4, 4)], 1)
