"""Stage three: looks a claim up among the facts."""
