"""Stores a network as its heads and the change in its encoder, in half precision.

LoRA changes a matrix by a product of two thin ones. A singular value decomposition finds them again in the merged
weights, however many stages of training have added to them. Any other change is stored as it is.
"""

import hashlib

import safetensors.torch
import torch
from torch import Tensor, nn

_ENCODER = "encoder."
_NOISE = 1e-5
"""A singular value under this fraction of the weight's own norm is the rounding of the merge."""


def weights_hash(module: nn.Module) -> str:
    """Hashes the parameters' names and values, whichever file format they came in."""
    digest = hashlib.sha256()
    for name, parameter in sorted(module.named_parameters()):
        digest.update(name.encode())
        digest.update(parameter.detach().float().cpu().contiguous().numpy().data)
    return digest.hexdigest()


def _parts(change: Tensor, weight: Tensor) -> dict[str, Tensor]:
    if change.dim() == 2:
        up, values, down = torch.linalg.svd(change, full_matrices=False)
        rank = int((values > _NOISE * weight.norm()).sum())
        if rank * sum(change.shape) < change.numel():
            roots = values[:rank].sqrt()
            return {"up": up[:, :rank] * roots, "down": roots[:, None] * down[:rank]}
    return {"change": change}


def pack(network: nn.Module, base_encoder: nn.Module) -> bytes:
    tensors, base = {}, base_encoder.state_dict(prefix=_ENCODER)
    for name, weight in network.state_dict().items():
        if name not in base:
            tensors[name] = weight
        elif not torch.equal(weight, base[name]):
            tensors |= {f"{name}/{part}": value for part, value in _parts(weight - base[name], weight).items()}
    return safetensors.torch.save({name: tensor.half().contiguous() for name, tensor in tensors.items()})


def unpack(packed: bytes, base_encoder: nn.Module) -> dict[str, Tensor]:
    """Returns the whole network's weights, in fp32."""
    weights = base_encoder.state_dict(prefix=_ENCODER)
    tensors = {name: tensor.float() for name, tensor in safetensors.torch.load(packed).items()}
    for key, tensor in tensors.items():
        name, _, part = key.partition("/")
        if not part:
            weights[name] = tensor
        elif part != "down":
            weights[name] = weights[name] + (tensor @ tensors[f"{name}/down"] if part == "up" else tensor)
    return weights
