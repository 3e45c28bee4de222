"""The page, and the other files that the last step writes. Of the analyses it knows only their sections."""
