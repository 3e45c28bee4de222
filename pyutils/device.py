"""The device on which a task runs its networks."""

import logging
import os
import shutil
import subprocess

import torch

from pyutils.task.errors import InputError, is_out_of_memory

log = logging.getLogger(__name__)

# conf/gpu.config sets this to "cuda", so that no task goes on with the CPU unnoticed.
REQUIRED = "HISTOSIGNAL_DEVICE"
OLDER_IMAGE = "use the image for older clusters: containers/build.sh cuda12"


def task_device() -> torch.device:
    """The GPU if there is one, else the CPU. Raises `InputError` if a GPU is required or present, and cannot work."""
    if os.environ.get(REQUIRED) != "cuda" and not torch.cuda.is_available():
        log.info("Device: the CPU")
        return torch.device("cpu")
    if problem := gpu_problem():
        raise InputError(f"The GPU cannot be used: {problem}")
    log.info("Device: %s, with CUDA %s", torch.cuda.get_device_name(), torch.version.cuda)
    return torch.device("cuda")


def gpu_problem() -> str | None:
    """Why torch cannot compute on a GPU here, with the remedy."""
    if torch.version.cuda is None:
        return "this torch was built for CPUs only. Use the CUDA image, or leave out -profile gpu."
    try:
        torch.cuda.init()
    except RuntimeError as error:
        detail = str(error).partition("\n")[0]
        if (driver := driver_version()) is None:
            return f"the task sees no NVIDIA driver ({detail}). Give it a card, or leave out -profile gpu."
        return (
            f"driver {driver} does not start CUDA {torch.version.cuda} ({detail}). CUDA 13 needs driver 580 or newer, "
            f"and CUDA 12 needs 525. Update the driver, or {OLDER_IMAGE}."
        )
    try:
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise
        return (
            f"torch cannot run on the {torch.cuda.get_device_name()} ({str(error).splitlines()[0]}). It has code for "
            f"{', '.join(torch.cuda.get_arch_list())}. Choose a newer card with --gpu_type, or {OLDER_IMAGE}."
        )
    return None


def driver_version() -> str | None:
    if not shutil.which("nvidia-smi"):
        return None
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True)
    return None if answer.returncode else next(iter(answer.stdout.split()), None)
