"""The device and the precision that suit this machine. A plain Linux CPU is told without importing torch."""

import os
import re
import sys
from pathlib import Path

_GPU_DEVICES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")

# Huge pages for large tensors spare most page faults. torch reads this once, at its first allocation.
if Path("/sys/kernel/mm/transparent_hugepage").exists():
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def choose_device(setting: str) -> str:
    if setting != "auto":
        return setting
    if sys.platform == "linux" and not any(Path(device).exists() for device in _GPU_DEVICES):
        return "cpu"
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def cuda_or_cpu(setting: str) -> str:
    """As `choose_device`, but `auto` on a Mac is the CPU, on which the shipped encoders have been measured."""
    return "cpu" if setting == "auto" and sys.platform == "darwin" else choose_device(setting)


def choose_dtype(setting: str, device: str) -> str:
    """bfloat16 where the hardware has it. float16 is never chosen: some models overflow in it."""
    if setting != "auto":
        return setting
    if device.startswith("cuda"):
        import torch

        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        flags = Path("/proc/cpuinfo")
        native = device == "cpu" and flags.exists() and bool(re.search(r"\bavx512_bf16\b", flags.read_text()))
    return "bfloat16" if native else "float32"


def quieten_transformers() -> None:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
