"""GECKO: pretraining a slide model against named concepts, and its evaluation."""
