"""Peak memory."""

import re
from pathlib import Path


def peak_mb() -> float:
    """Of this process. Unlike ru_maxrss, it is not inherited from the parent."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
