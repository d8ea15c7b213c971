"""Where a run trains. Checking a setting here does not import torch unless it names the GPU."""

from typing import Annotated, Literal

from pydantic import Field

DeviceSetting = Annotated[
    Literal["auto", "cpu", "cuda"],
    Field(description="Where to train; auto takes a CUDA GPU for work that is faster on one."),
]


def require(name: str) -> None:
    if name == "cuda" and not _has_gpu():
        raise ValueError(
            'device = "cuda", and torch finds no GPU here. Use "auto", or install a build of torch '
            "for CUDA: https://pytorch.org/get-started/locally/"
        )


def choose(name: str, gpu_is_faster: bool) -> str:
    """The setting as torch's name for a device."""
    require(name)
    if name != "auto":
        return name
    return "cuda" if gpu_is_faster and _has_gpu() else "cpu"


def _has_gpu() -> bool:
    import torch

    return torch.cuda.is_available()
