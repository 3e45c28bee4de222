"""The simulated demo cohort, with known truth."""
