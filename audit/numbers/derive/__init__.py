"""Stage four: verifies arithmetic over facts, whether or not the text shows it."""
