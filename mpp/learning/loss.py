"""What the network is asked for: each pixel of an object names the ellipse of equal moments."""

import torch
from torch import Tensor
from torch.nn import functional

SMALLEST, LARGEST, LONGEST = 1.8, 36.0, 72.0  # Radii and a half-length that one level answers for.


def loss(output: Tensor, labels: Tensor, exact: Tensor) -> Tensor:
    """The mean error per pixel of a batch.

    labels  0 on the ground, the object's number on an object, and −1 where nobody looked. Below
            that are the numbers of false outlines: votes for them are wrong, others may be right.
    exact   for each crop, whether its labels are true outlines and not boxes or points
    """
    crop, y, x = where = torch.nonzero((labels > 0) | (labels < -1), as_tuple=True)
    true, least = labels[where] > 0, min(int(labels.min()), 0)
    number = crop * (int(labels.max()) - least + 1) + labels[where] - least
    area = torch.bincount(number)[number].float()

    def mean(values: Tensor) -> Tensor:
        return torch.bincount(number, values)[number].float() / area

    dx, dy = mean(x.float()) - x, mean(y.float()) - y
    xx, xy, yy = mean(dx * dx) + 0.1, mean(dx * dy), mean(dy * dy) + 0.1
    determinant = (xx * yy - xy**2).clamp(min=1e-3)
    half = torch.hypot((xx - yy) / 2, xy) + 1e-6
    radius, major = 2 * determinant**0.25, (xx + yy) / 2 + half
    stretch = torch.log(major / determinant.sqrt()) / half

    def distance(u: Tensor, v: Tensor) -> Tensor:
        """1 on the ellipse's outline."""
        squared = (yy * u**2 - 2 * xy * u * v + xx * v**2) / (4 * determinant)
        return (squared.clamp(min=0) + 1e-4).sqrt()

    vote, sure = output.permute(0, 2, 3, 1)[where].T, exact[crop]
    small = (2 * radius / SMALLEST - 1.5).clamp(0, 1)
    large = (5 - 4 * torch.maximum(radius / LARGEST, 2 * major.sqrt() / LONGEST)).clamp(0, 1)
    off = distance(10 * vote[2] - dx, 10 * vote[3] - dy)
    size = (vote[4] - torch.log(radius / 10)).abs() * torch.where(sure, 1, 0.5)
    form = (vote[5] - stretch * (xx - yy) / 2) ** 2 + (vote[6] - stretch * xy) ** 2
    error = 1.5 * off.clamp(max=3) + size + torch.where(sure, 0.5, 0.1) * (form + 1e-4).sqrt()
    fair = (250 / area).sqrt().clamp(0.4, 3) * torch.where(sure | (distance(dx, dy) < 0.7), 1, 0.1)
    crowding = torch.bincount(crop, fair).float() / (0.5 * labels[0].numel())
    fair = (
        fair / crowding.clamp(min=1)[crop]
    )  # Small objects count too, but no crop drowns the rest.

    inside, weight = (labels > 0).float(), (labels >= 0).float()
    right = torch.exp(-(off**2) / 0.18 - size**2 / 0.12).detach() * small * large * true
    wanted = torch.zeros_like(inside).index_put(where, right)
    seen = weight.index_put(where, fair.sqrt() * large * true)
    judged = weight.index_put(
        where, fair * torch.where(true, 1, torch.exp(-(size.detach() ** 2) / 0.3))
    )
    entropy = functional.binary_cross_entropy_with_logits
    total = (
        entropy(output[:, 0], inside, seen, reduction="sum")
        + entropy(output[:, 1], wanted, judged, reduction="sum")
        + entropy(output[:, 7], _outlines(labels), seen * exact[:, None, None], reduction="sum")
        + (fair * small * large * true * error).sum()
    )
    return total / labels.numel()


def _outlines(labels: Tensor) -> Tensor:
    edge, labels = torch.zeros_like(labels, dtype=torch.bool), labels.clamp(min=0)
    down, across = labels[:, 1:] != labels[:, :-1], labels[:, :, 1:] != labels[:, :, :-1]
    edge[:, 1:] |= down
    edge[:, :-1] |= down
    edge[:, :, 1:] |= across
    edge[:, :, :-1] |= across
    return edge.float()
