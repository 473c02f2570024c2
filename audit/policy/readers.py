"""A second opinion on flagged claims, from any number of models."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...record.findings import Citation, Claim, Vote
from ...record.ledger import LedgerState
from ..model import TextModel
from .auditor import SummaryAudit
from .history import PolicyRecord

_INSTRUCTIONS = 'Does the evidence support the claim? Reply UNSUPPORTED, or SUPPORTED: "a quote from the evidence".'


async def consult_readers(
    summary: str,
    audit: SummaryAudit,
    record: PolicyRecord,
    readers: Mapping[str, TextModel],
    *,
    ledger: LedgerState | None = None,
    timeout: float = 30,
) -> SummaryAudit:
    """Record each reader's vote on each flagged claim."""
    evidence = [Citation(rule.role, rule.text, rule.index) for rule in record.stated_rules()]
    claims = []
    for claim in audit.claims:
        votes = await asyncio.gather(*(_vote(n, m, claim, evidence, timeout) for n, m in readers.items()))
        claims.append(replace(claim, votes=tuple(votes)))
    return replace(audit, claims=tuple(claims))


async def _vote(name: str, model: TextModel, claim: Claim, evidence: Sequence[Citation], seconds: float) -> Vote:
    prompt = "\n".join([*(citation.quote for citation in evidence), f"Claim: {claim.text}"])
    try:
        async with asyncio.timeout(seconds):
            reply = (await model.complete(_INSTRUCTIONS, prompt, max_tokens=80)).text
    except Exception as error:
        return Vote(name, "unverified", note=type(error).__name__)
    quote = re.match(r'SUPPORTED: "(.+)"', reply)
    if quote and any(quote[1] in citation.quote for citation in evidence):
        return Vote(name, "supported", quote[1])
    return Vote(name, "unsupported" if reply.startswith("UNSUPPORTED") else "unverified")
