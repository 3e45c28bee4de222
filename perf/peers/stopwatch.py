"""A model that does no work and times the arrival of its batches.

A peer is thus charged for reading alone: not for imports, masking, starting its workers or saving.
"""

import time

import torch


class Stopwatch(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.arrivals: list[tuple[float, int]] = []

    def forward(self, tiles: torch.Tensor) -> torch.Tensor:
        if sorted(tiles.shape[1:]) != [3, 224, 224]:
            raise ValueError(f"tiles arrive as {tiles.shape}")
        self.arrivals.append((time.perf_counter(), len(tiles)))
        return torch.zeros(len(tiles), 8)

    def report(self) -> None:
        print("tiles/s", sum(count for _, count in self.arrivals[1:]) / (self.arrivals[-1][0] - self.arrivals[0][0]))
