"""What both judges do to text."""
