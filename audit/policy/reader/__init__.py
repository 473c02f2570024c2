"""One reading by a model: what it is shown, how it is tested, and what of its reply is believed."""
