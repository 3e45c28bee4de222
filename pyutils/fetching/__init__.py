"""Slides and RNA that are on a server. A slide is on disk only while it is read."""
