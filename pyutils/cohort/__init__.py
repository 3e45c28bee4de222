"""Who is in the study: matching patients across inputs, targets and folds."""
