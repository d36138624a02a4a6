"""Whether the encoder's optional packages are installed. Asking loads no torch."""

from importlib.util import find_spec

from hlu_utils.errors import HluError


def has_encoder() -> bool:
    return bool(find_spec("huggingface_hub") and find_spec("safetensors"))


def require_encoder(otherwise: str = "Or use the project's own network in its place.") -> None:
    if not has_encoder():
        raise HluError(
            'The pretrained encoder is an optional extra: run pip install -e ".[encoder]" in the '
            "project's folder or, without one, pip install huggingface-hub safetensors. It "
            f"downloads 90 MB when first used.\n{otherwise}"
        )
