"""Judges the restrictions and authorizations in a summary against the ledger and the conversation."""

from .auditor import SummaryAudit, audit_summary
from .history import PolicyRecord, StatedRule
from .readers import consult_readers
from .wording import vague_approval_wording

__all__ = ["PolicyRecord", "StatedRule", "SummaryAudit", "audit_summary", "consult_readers", "vague_approval_wording"]
