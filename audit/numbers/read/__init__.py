"""Stage one: finds the numbers in a text, and what the words around them say."""
