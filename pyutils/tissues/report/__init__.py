"""The report's section on tissue types."""
