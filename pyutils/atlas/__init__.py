"""The morphology atlas: built from images alone, and tested against expression and clinical data."""
