from dataclasses import replace

import numpy as np
import pytest
import torch

from pyutils.gecko.embedding import slide_output
from pyutils.gecko.fitting import restored
from tests.fixtures.bags import SMALL, evaluated, scenario

pytestmark = pytest.mark.cuda


@pytest.mark.parametrize("method", ["gecko", "intra"])
def test_it_trains_on_the_gpu_repeatably_and_its_checkpoint_agrees_on_the_cpu(method):
    job = scenario("clean", 0, train=32, test=8, tiles=64, method=method, settings=replace(SMALL, epochs=10))[0]
    torch.cuda.reset_peak_memory_stats()
    first, second = (evaluated(job, None, threads=2, progress=None) for _ in range(2))
    assert torch.cuda.max_memory_allocated() > 0
    assert first.tables.training == second.tables.training
    assert first.tables.training[-1].loss < first.tables.training[0].loss
    bag = job.bags["s035"]
    on_cpu = slide_output(restored(first.checkpoint), bag, job.prior(bag.concept))
    np.testing.assert_allclose(on_cpu["deep"], first.vectors["deep"]["s035"], atol=1e-4)
