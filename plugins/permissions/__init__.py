"""Enforcing the ledger: the gate, approvals, the host's handle on a ledger, and what the model is told of it."""
