"""Load the optional CUDA module, and find the device that was asked for."""

import re
from importlib import import_module
from typing import Any


def device_number(device: Any) -> int | None:
    """The GPU that `device` names, or None for the CPU."""
    match = isinstance(device, str) and re.fullmatch(r"cpu|cuda(?::([0-9]{1,4}))?", device)
    if not match:
        raise ValueError(f"device must be 'cpu', 'cuda' or like 'cuda:1', not {device!r}.")
    return None if device == "cpu" else int(match[1] or 0)


def find_missing(number: int) -> str:
    """What keeps the kernels from running on that GPU, or nothing."""
    try:
        cuda = import_module("ordhinge._cuda")
    except ModuleNotFoundError:
        return "ordhinge was built without CUDA; put nvcc on the PATH and install it again"
    return cuda.missing(number)


def open_device(device: str) -> tuple[Any, int]:
    """The CUDA module and the GPU's number, or an error that says what is missing."""
    number = device_number(device) or 0
    if missing := find_missing(number):
        raise ValueError(f"Cannot use device={device!r}: {missing}.")
    return import_module("ordhinge._cuda"), number
