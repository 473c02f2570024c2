"""`onrecord score-reader`, and the cases that it gives a model to read."""
