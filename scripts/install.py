"""Installs what a consult needs into the Python that runs this, with a CPU build of torch where there is no GPU.

The usual build for Linux brings 4 GB of CUDA libraries. If no CPU build can be had, it is used all the same.
"""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True)


def cpu_build(package: str) -> str | None:
    """The newest that pip's own indexes offer."""
    found = re.search(r"[\d.]+\+cpu", run(*PIP, "index", "versions", package).stdout)
    return found[0] if found else None


def install_cpu_torch(pins: list[str], least: str) -> bool:
    if version := cpu_build("torch"):
        # torchvision must match torch's build. The CPU models do without it.
        packages = [least, f"torch=={version}"] + ([f"torchvision=={own}"] if (own := cpu_build("torchvision")) else [])
        return run(*PIP, "install", *packages).returncode == 0
    print("Looking for a CPU build of torch, with uv.", flush=True)  # uv knows where PyTorch keeps its own builds
    if run(*PIP, "install", "uv").returncode:
        return False
    uv = [sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable, "--torch-backend", "cpu"]
    installed = run(*uv, *pins).returncode == 0
    run(*PIP, "uninstall", "--yes", "uv")
    return installed


def main() -> None:
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    pins = (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()
    torch_pins = [pin for pin in pins if re.match(r"torch(vision)?==", pin)]
    least = next(need for need in needed if need.startswith("torch>"))
    has_torch = run(*PIP, "show", "torch").returncode == 0
    wants_cpu = sys.platform == "linux" and not shutil.which("nvidia-smi")  # elsewhere the usual build is small
    if wants_cpu and (has_torch or install_cpu_torch(torch_pins, least)):
        needed = [need for need in needed if not need.startswith("torch")]
        pins = [pin for pin in pins if pin not in torch_pins]
    constraints = Path(sys.prefix) / "constraints.txt"
    constraints.write_text("\n".join(pins), encoding="utf-8")
    subprocess.run([*PIP, "install", "--quiet", "--constraint", constraints, *needed], check=True)
    subprocess.run([*PIP, "install", "--quiet", "--no-deps", "--editable", ROOT], check=True)


if __name__ == "__main__":
    main()
