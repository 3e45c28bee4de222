"""A run as every analysis sees it: its parameters, its batches, what --apply offers, and what the plan asks."""
