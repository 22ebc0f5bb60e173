"""Device selection and mixed precision."""

import torch
from torch import Tensor

from mvface.errors import MvfaceError
from mvface.imaging.patches import PATCH_SCALE, PATCH_ZERO_POINT


def select_device(name: str) -> str:
    """Resolve `name` ("auto", "cpu" or "cuda") to a torch device. Raises `MvfaceError` if "cuda" is unavailable."""
    has_cuda = torch.cuda.device_count() > 0  # `is_available` initializes the driver, which breaks forked processes
    if name == "cuda" and not has_cuda:
        raise MvfaceError("torch finds no CUDA device; use --device cpu")
    return "cuda" if name != "cpu" and has_cuda else "cpu"


def dequantize_pixels(pixels: Tensor) -> Tensor:
    """Convert `pixels`, the engine's uint8 network input, to floating point."""
    is_autocast = torch.is_autocast_enabled(pixels.device.type)  # bfloat16 represents every uint8 exactly
    return pixels.to(torch.bfloat16 if is_autocast else torch.float32).sub_(PATCH_ZERO_POINT).mul_(PATCH_SCALE)


def enable_mixed_precision(device: torch.device) -> torch.autocast:
    """Return a context that uses bfloat16 if `device` supports it natively. Emulation is far slower than float32."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=is_native)
