import re

import numpy as np
import pandas as pd
import pytest

import histosignal as hs


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_targets_that_differ_only_in_case_keep_their_figures_on_a_disk_that_ignores_case(tmp_path):
    rng, ids = np.random.default_rng(0), [f"p{number}" for number in range(30)]
    seen, genes = (pd.DataFrame(8 + rng.normal(size=(30, 4)), ids).add_prefix("G") for _ in range(2))
    clinical = pd.DataFrame({"ER": rng.normal(size=30)}, ids)
    given = {"expression": genes, "programmes": {"er": ["G0", "G1"]}, "clinical": clinical, "targets": ["ER"]}
    results = hs.benchmark(seen, **given, permutations=99, outdir=tmp_path)
    for folder in (results.folder, results.folder / "share"):
        names = [file.name for file in folder.glob("figures/*")]
        assert len({name.casefold() for name in names}) == len(names)
        assert set(re.findall(r"figures/([\w-]+\.svg)", (folder / "report.html").read_text())) <= set(names)
        shown = {file.name[:-11]: pd.read_csv(file, sep="\t")["target"][0] for file in folder.glob("*/controls-*.tsv")}
        assert shown == {"controls-ER": "ER", "controls-er": "er"}
