"""The fallback: reads English by a grammar, and calls no model."""
