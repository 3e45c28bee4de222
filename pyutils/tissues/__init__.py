"""Tissue types from tile features, and which of them carries each target."""
