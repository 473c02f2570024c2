"""`onrecord audit` on saved conversations, and `onrecord score-reader` on built-in ones."""
