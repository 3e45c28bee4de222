"""Name the strongest concepts of each chart of an atlas."""

import pandas as pd

from pyutils.tables.parquet import Row

STRONGEST = 3


def chart_concepts(patients: pd.DataFrame, slide_concepts: pd.DataFrame) -> list[Row]:
    """For each chart, the concepts whose mean lies highest, in standard deviations over the patients."""
    # Without GECKO's weights, which differ from fold to fold.
    unweighted = slide_concepts.assign(value=slide_concepts["value"] / slide_concepts["weight"].clip(1e-12))
    values = unweighted.pivot_table(index="patient_id", columns=["concept", "class"], values="value")
    scores = ((values - values.mean()) / values.std().clip(lower=1e-12)).fillna(0)
    return [
        {"chart": chart, "rank": rank, "concept": concept, "class": label, "z": z, "n": len(own)}
        for chart, own in scores.groupby(patients.set_index("patient_id")["chart"])
        for rank, ((concept, label), z) in enumerate(own.mean().nlargest(STRONGEST).items(), 1)
    ]
