"""How well an embedding names the hospital."""

import numpy as np

from pyutils.benchmark.tables import BenchmarkTables, SitePrediction
from pyutils.predict.competitor import Competitor
from pyutils.predict.study import Study
from pyutils.verdict.tables import Skipped

LARGE_SITE, FOLDS = 20, 5


def predict_site(embedding: Competitor, study: Study) -> BenchmarkTables:
    """Among the sites with 20 patients, or with 5 if fewer than two are that large."""
    if "site" not in study.controls:
        return BenchmarkTables()
    sites = study.sites[study.sites.index.isin(embedding.values.index)].sort_index()
    sizes = sites.value_counts()
    kept = sizes[sizes >= (LARGE_SITE if (sizes >= LARGE_SITE).sum() > 1 else FOLDS)]
    if len(kept) < 2:
        reason = f"it needs two sites with {FOLDS} patients each"
        return BenchmarkTables(skipped=[Skipped(f"predicting the site from {embedding.features}", reason)])
    # It takes a second to import, and few tasks get here.
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import balanced_accuracy_score
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    sites = sites[sites.isin(kept.index)]
    labels = sites.to_numpy(str)
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=study.seed)
    predicted = cross_val_predict(model, embedding.values.loc[sites.index].to_numpy(), labels, cv=folds)
    accuracy, balanced = np.mean(predicted == labels), balanced_accuracy_score(labels, predicted)
    row = SitePrediction(embedding.features, len(labels), len(kept), accuracy, balanced, kept.max() / len(labels))
    return BenchmarkTables(site_prediction=[row])
