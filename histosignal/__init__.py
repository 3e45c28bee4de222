"""The `histosignal` command."""
