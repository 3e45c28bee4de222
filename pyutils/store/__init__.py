"""The one owner of what outlives a run: stored features and the results folder."""
