"""What carries a signal: which measurement, and which tissue type."""
