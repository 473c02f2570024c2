"""A summary from request to delivery: the prompt, the checks on a draft, and its audit."""
