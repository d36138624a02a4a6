"""Image features from a pretrained encoder, which brings knowledge from outside the data."""

import warnings
from functools import cache

import numpy as np
import torch
from tqdm import tqdm

from hlu_utils.errors import HluError
from hlu_utils.models.devices import has_fast_bfloat16
from hlu_utils.models.dinov2 import PATCH, Dinov2
from hlu_utils.models.settings import Recipe

ENCODER = "facebook/dinov2-small"
# A commit, so that the features cannot change and a cached copy loads without the network.
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
N_FEATURES = 768
SMALLEST_SIDE = 98
_CPU_TOKENS = 1600  # per batch, so that the activations stay in the cache
_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def backbone(_: Recipe) -> tuple[torch.nn.Module, int]:
    """The encoder is frozen, so its features are computed once and a run trains only a head."""
    return torch.nn.Identity(), N_FEATURES


@cache
def _load(device: torch.device, dtype: torch.dtype) -> Dinov2:
    with warnings.catch_warnings(action="ignore"):  # in a notebook, it asks for ipywidgets
        from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    try:
        path = hf_hub_download(ENCODER, "model.safetensors", revision=REVISION)
    except Exception as error:  # the hub passes on those of whichever HTTP library it uses
        raise HluError(f"{ENCODER} could not be loaded from huggingface.co: {error}") from error
    return Dinov2(load_file(path, str(device)), dtype)


def standardised(images: np.ndarray, device: torch.device) -> torch.Tensor:
    """uint8 (n, h, w, 3) as the encoder takes them, at 98 to 224 pixels."""
    side = PATCH * min(max(images.shape[1], SMALLEST_SIDE) // PATCH, 16)
    mean, deviation = torch.tensor([_IMAGENET_MEAN, _IMAGENET_DEVIATION], device=device)
    inputs = (torch.from_numpy(np.array(images)).to(device) / 255 - mean) / deviation
    return torch.nn.functional.interpolate(
        inputs.permute(0, 3, 1, 2).contiguous(), side, mode="bicubic"
    )


@torch.inference_mode()
def encoder_features(
    images: np.ndarray,
    device: torch.device,
    quietly: bool = False,
    dtype: torch.dtype | None = None,
) -> np.ndarray:
    """float16 (n, 768): DINOv2's class token and mean patch token."""
    fastest = torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
    encoder = _load(device, dtype or fastest)
    side = standardised(images[:1], device).shape[2]
    positions, features = encoder.positions_for(side), []
    size = _CPU_TOKENS // len(positions) if device.type == "cpu" else 32
    for start in tqdm(
        range(0, len(images), size), "Encoding", unit="batch", disable=quietly or None
    ):
        tokens = encoder(standardised(images[start : start + size], device), positions)
        features.append(torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1).half().cpu())
    return torch.cat(features).numpy()
