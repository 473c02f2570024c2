"""Reading a trace back from Jaeger or Azure Monitor."""
