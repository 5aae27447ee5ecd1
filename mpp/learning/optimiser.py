"""Muon for the convolutions, and Adam for the rest.

Jordan et al., "Muon: an optimizer for hidden layers in neural networks", 2024.
"""

import torch
from torch import Tensor

from mpp.learning.loss import loss
from mpp.learning.network import Network


class Optimiser:
    """Without `bfloat16`, in which PyTorch's Muon always computes, Adam takes all the weights."""

    def __init__(self, network: Network, decay: float, bfloat16: bool = True) -> None:
        self.network, self.bfloat16 = network, bfloat16
        self.kernels = [
            weights
            for name, weights in network.named_parameters()
            if bfloat16 and weights.ndim == 4 and not name.startswith("head")
        ]
        # Muon takes matrices. These share their memory with the kernels, whose channels are last.
        self.matrices = [_flat(weights.detach()) for weights in self.kernels]
        rest = [p for p in network.parameters() if not any(p is each for each in self.kernels)]
        self.parts: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(rest, weight_decay=0, fused=True)
        ]
        if bfloat16:
            muon = torch.optim.Muon(
                self.matrices, weight_decay=decay, adjust_lr_fn="match_rms_adamw"
            )
            self.parts.insert(0, muon)

    def step(self, rate: float, image: Tensor, labels: Tensor, exact: Tensor) -> float:
        """The loss on a batch, from which the network then learns."""
        with torch.autocast(image.device.type, torch.bfloat16, self.bfloat16):
            output = self.network(image)
        error = loss(output.float(), labels, exact)
        self.network.zero_grad()
        error.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
        for matrix, weights in zip(self.matrices, self.kernels, strict=True):
            assert weights.grad is not None
            matrix.grad = _flat(weights.grad)
        for part in self.parts:
            part.param_groups[0]["lr"] = rate
            part.step()
        return error.item()


def _flat(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
