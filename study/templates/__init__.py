"""The built-in task templates, and the report's page."""

from ..tasks import Template
from . import coding, records, reporting

BUILT_IN: tuple[Template, ...] = tuple(
    template for trio in zip(records.TEMPLATES, reporting.TEMPLATES, coding.TEMPLATES, strict=True) for template in trio
)
