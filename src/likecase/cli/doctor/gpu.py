"""Whether this machine's GPU and driver suit the installed torch. Run as a module, it prints its finding as JSON."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import yte

from likecase.cli.doctor.checks import Finding


def check_gpu() -> Finding:
    import torch

    driver = None
    if shutil.which("nvidia-smi"):
        shown = subprocess.run(["nvidia-smi"], capture_output=True, text=True, check=False).stdout
        driver = match[1] if (match := re.search(r"CUDA (?:UMD )?Version: *([\d.]+)", shown)) else None
    if mismatch := compare_driver(driver, torch.version.cuda):
        return mismatch
    if not torch.cuda.is_available():
        return Finding("note", "GPU", "none is visible, so models run on the CPU")
    name = torch.cuda.get_device_name()
    try:
        torch.ones(2, device="cuda").sum().item()
    except RuntimeError:
        return Finding("lacks", "GPU", f"torch {torch.__version__} cannot compute on the {name}. {CUDA_12}")
    memory = torch.cuda.get_device_properties(0).total_memory / 2**30
    return Finding("ok", "GPU", f"{torch.cuda.device_count()} x {name}, {memory:.0f} GiB, torch {torch.__version__}")


CUDA_12 = "In the checkout, `make install CUDA=12` installs a build for older drivers and cards."


def compare_driver(driver: str | None, build: str | None) -> Finding | None:
    """A driver runs any build of its own major CUDA version, or an earlier one."""
    if driver and not build:
        return Finding("lacks", "GPU", "there is an NVIDIA driver, but this torch was built without CUDA")
    if driver and build and int(driver.partition(".")[0]) < int(build.partition(".")[0]):
        return Finding("lacks", "GPU", f"the driver runs CUDA {driver}, but torch was built for {build}. {CUDA_12}")
    return None


def check_gpu_in_job(profile: Path) -> Finding:
    """Runs the check in a short job on the profile's GPU partition, since a login node has no GPU."""
    site = yte.process_yaml((profile / "config.yaml").read_text(encoding="utf-8"), require_use_yte=True)
    resources = site.get("default-resources", {}) | site.get("set-resources", {}).get("generate_drafts", {})
    command = ["srun", "--gpus=1", "--time=5", "--immediate=300", "--mem=4G", "--job-name=likecase-doctor"]
    command += [
        f"--{key}={resources[f'slurm_{key}']}" for key in ("account", "partition") if resources.get(f"slurm_{key}")
    ]
    if not shutil.which("srun"):
        return Finding("lacks", "SLURM", "there is no `srun` on this machine")
    done = subprocess.run([*command, sys.executable, "-m", __name__], capture_output=True, text=True, check=False)
    if done.returncode:
        return Finding("lacks", "SLURM", f"`{shlex.join(command)}` failed: {done.stderr.strip()[-300:]}")
    status, _, detail = json.loads(done.stdout.splitlines()[-1])
    return Finding("ok" if status == "ok" else "lacks", "GPU in a job", detail)


if __name__ == "__main__":
    print(json.dumps(check_gpu()))
