"""The three ways to held-out predictions: fitted in folds, by a saved model, or from another tool."""
