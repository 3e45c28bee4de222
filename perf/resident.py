"""Peak memory."""

import re
from pathlib import Path


def peak_mb(process: int | str = "self") -> float:
    """Of a process. Unlike ru_maxrss, it is not inherited from the parent."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) / 1024
