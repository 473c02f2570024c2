"""What a span says: its names, its description of each value, and how that is written within limits."""
