"""Judges what a summary says the agent may, must or must not do against the ledger and the conversation."""

from ...record.moved import keep_importable
from .auditor import SummaryAudit, audit_summary
from .history import PolicyRecord
from .panel import consult_readers
from .rules.stated import StatedRule
from .rules.wording import vague_approval_wording

__all__ = ["PolicyRecord", "StatedRule", "SummaryAudit", "audit_summary", "consult_readers", "vague_approval_wording"]

keep_importable(__name__, readers=".panel", wording=".rules.wording")
