"""The analysis: its steps, its tables and its report, and the comparisons of the paper."""
