"""Stage two: takes results apart into facts, and indexes them."""
