"""What the user chooses about files that are fetched."""

from collections.abc import Mapping
from dataclasses import dataclass

from pyutils.encoders.geometry import Geometry
from pyutils.task.parameter import parameter


@dataclass(frozen=True)
class FetchOptions:
    fetch_gb: float = parameter(
        20.0, "The most disk that fetched slides take at once, in GB. Its tasks share it.", between=(0.0001, 100_000)
    )
    fetch_tasks: int = parameter(2, "How many tasks may fetch and encode slides at once.", between=(1, 1000))
    fetch_timeout: int = parameter(
        60, "After how many seconds of silence a transfer is taken to be broken.", between=(1, 3600)
    )
    gdc_url: str = parameter(
        "https://api.gdc.cancer.gov",
        "The GDC's API, or a mirror of it. It is sent GDC_TOKEN, so it must be https:// unless it is on this machine.",
        pattern=r"^(https://[^/?#@ ]+|http://(127\.0\.0\.1|localhost)(:[0-9]+)?)(/[^?# ]*)?$",
    )

    @property
    def task_bytes(self) -> int:
        return int(self.fetch_gb * 1e9 / self.fetch_tasks)


@dataclass(frozen=True)
class FetchJob:
    options: FetchOptions
    geometries: Mapping[str, Geometry]
    segmenter: str
