"""The way to a back end: exporters, queues and the pack's own providers."""
