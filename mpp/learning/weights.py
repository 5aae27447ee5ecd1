"""The network as an ONNX file of 8-bit weights, and back."""

import copy
import logging
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from energies.learned.network import CHANNELS
from mpp.learning.network import OUTPUTS, Network, with_local_contrast

KERNEL_SIZE = 0.1  # The root mean square of a kernel in training.


class _Deployed(nn.Module):
    """The network as `energies.learned` runs it: from three colours to rows, columns and votes."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).cpu().eval()
        for pair in _pairs(self.network).values():
            pair[0], pair[1] = nn.utils.fuse_conv_bn_eval(*pair), nn.Identity()
        head = self.network.head
        weight, bias = (p.detach().reshape(OUTPUTS, 4, -1)[:CHANNELS] for p in head.parameters())
        self.weight = nn.Parameter(weight.permute(2, 1, 0).flatten(1).contiguous())
        self.bias = nn.Parameter(bias.permute(1, 0, 2).flatten())

    def forward(self, image: Tensor) -> Tensor:
        features = self.network.features(with_local_contrast(image))[0].permute(1, 2, 0)
        rows, columns = features.shape[:2]
        votes = (features @ self.weight + self.bias).reshape(rows, columns, 2, 2 * CHANNELS)
        return votes.transpose(1, 2).reshape(2 * rows, 2 * columns, CHANNELS)


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, images: Iterable[Tensor]) -> None:
        self._images = iter(images)

    def get_next(self) -> dict[str, np.ndarray] | None:
        image = next(self._images, None)
        return None if image is None else {"image": image[None, :3].cpu().contiguous().numpy()}


def export(network: Network, images: Iterable[Tensor]) -> bytes:
    """The file of `network`. The range of each layer is set by `images`, crops of a batch."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        exact, small = Path(folder, "exact.onnx"), Path(folder, "small.onnx")
        torch.onnx.export(
            _Deployed(network),
            (torch.zeros(1, 3, 64, 64),),
            exact,
            input_names=["image"],
            output_names=["votes"],
            dynamic_axes={"image": {2: "rows", 3: "columns"}},
            opset_version=17,
            dynamo=False,
        )
        inner = [n.name for n in onnx.load(exact).graph.node if n.name.count("/") > 1]
        with _no_advice():
            quantization.quantize_static(
                exact,
                small,
                _Examples(images),
                per_channel=True,
                reduce_range=True,  # Or sums would overflow on processors without VNNI.
                activation_type=quantization.QuantType.QUInt8,
                nodes_to_quantize=inner + _joints(exact),
                extra_options={"CalibMovingAverage": True},
            )
        return small.read_bytes()


@contextmanager
def _no_advice() -> Iterator[None]:
    """The quantiser writes to the root logger, which would then get a handler for good."""

    def never(_: logging.LogRecord) -> bool:
        return False

    logging.root.addHandler(handler := logging.NullHandler())
    logging.root.addFilter(never)
    try:
        yield
    finally:
        logging.root.removeFilter(never)
        logging.root.removeHandler(handler)


def restore(file: bytes) -> Network:
    """The network in a file of `export`, to be taught with its batch statistics held fixed."""
    stored = {
        each.name: torch.tensor(onnx.numpy_helper.to_array(each))
        for each in onnx.load_from_string(file).graph.initializer
    }
    network = Network().eval()
    with torch.no_grad():
        for name, pair in _pairs(network).items():
            own, (layer, gains, biases) = f"network.{name}.0", pair.parameters()
            kernel = stored[f"{own}.weight_quantized"] * stored[f"{own}.weight_scale"].view(
                -1, 1, 1, 1
            )
            gain = kernel.square().mean((1, 2, 3)).sqrt().clamp(min=1e-8) / KERNEL_SIZE
            layer.copy_(kernel / gain.view(-1, 1, 1, 1))
            gains.copy_(gain)
            biases.copy_(stored[f"{own}.bias_quantized"] * stored[f"{own}.bias_quantized_scale"])
        weight = stored["weight"].view(-1, 4, CHANNELS).permute(2, 1, 0)
        nn.init.zeros_(network.head.weight)  # The file lacks the output for outlines.
        network.head.weight[: 4 * CHANNELS, :, 0, 0] = weight.flatten(0, 1)
        assert network.head.bias is not None
        network.head.bias[: 4 * CHANNELS] = stored["bias"].view(4, CHANNELS).T.flatten()
        network.head.bias[4 * CHANNELS :] = -2
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _pairs(network: Network) -> dict[str, nn.Sequential]:
    """Each convolution with its batch normalisation."""
    return {
        name: module
        for name, module in network.named_modules()
        if isinstance(module, nn.Sequential) and isinstance(module[-1], nn.BatchNorm2d)
    }


def _joints(path: Path) -> list[str]:
    """The nodes that join the way up to the way down, which belong to no layer."""
    nodes = onnx.load(path).graph.node
    sources = {node.output[0] for node in nodes if node.name.startswith("/narrow")}
    resizes = [node for node in nodes if node.op_type == "Resize" and node.input[0] in sources]
    sums = [node for node in nodes if {r.output[0] for r in resizes} & set(node.input)]
    return [node.name for node in resizes + sums]
