"""One run of an agent. `model_call` and `tool_call` hold the steps that an adapter calls; start reading there."""
