"""Preparing a network for fast inference and fast gradients with respect to its input."""

import copy
from itertools import pairwise

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from trackshake.core.errors import InputError

VANISHED = 1e-20


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"the device {name!r} is not available here: use auto, cpu or cuda") from error
    return device


def frozen(network: nn.Module, device: torch.device) -> nn.Module:
    return network.eval().requires_grad_(False).to(device)


def tuned(network: nn.Module) -> nn.Module:
    """Fold each batch norm into the convolution declared just before it, and store channels last.

    Only for networks in which that convolution feeds that norm and nothing else.
    """
    for module in list(network.eval().modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(module.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(module, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(module, norm_name, nn.Identity())
    return network.to(memory_format=torch.channels_last)


def drop_vanished_weights(network: nn.Module) -> None:
    """Weight decay leaves some too small to matter, and Intel CPUs multiply by those many times slower."""
    for weight in network.parameters():
        weight.data[weight.abs() < VANISHED] = 0


def gradient_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it. Only a gradient's sign is used, so little is lost."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def in_dtype(network: nn.Module, dtype: torch.dtype) -> nn.Module:
    return network if dtype == torch.float32 else copy.deepcopy(network).to(dtype)
