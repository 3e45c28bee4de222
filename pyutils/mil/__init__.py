"""Learning from slides as bags of tiles (multiple-instance learning): for GECKO, and for the benchmark's ABMIL."""
