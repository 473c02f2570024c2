"""`onrecord trace`: read the summaries of a trace back from Jaeger or Azure Monitor."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from ..terminal import plain

if TYPE_CHECKING:
    from ...telemetry.fetch.reassembly import FetchedSpan, RebuiltText


class Credential(StrEnum):
    default = "default"
    azure_cli = "azure_cli"
    managed_identity = "managed_identity"


def trace(
    trace_id: Annotated[str, typer.Argument(metavar="TRACE_ID", help="32 hex digits; in Azure, the OperationId.")],
    jaeger: Annotated[
        str | None, typer.Option(metavar="URL", help="Jaeger's address.  [default: http://localhost:16686]")
    ] = None,
    header: Annotated[
        list[str] | None,
        typer.Option(metavar="'NAME: VALUE'", help="Send this header to Jaeger. May be repeated."),
    ] = None,
    workspace: Annotated[
        str | None, typer.Option(metavar="GUID", help="Read from this Log Analytics workspace, not from Jaeger.")
    ] = None,
    credential: Annotated[Credential, typer.Option(help="How to sign in to Azure.")] = Credential.default,
    days: Annotated[int, typer.Option(min=1, max=4383, help="How far back to look in the workspace.")] = 30,
    azure_endpoint: Annotated[
        str, typer.Option(metavar="URL", help="The query API of your Azure cloud.")
    ] = "https://api.loganalytics.io",
    text_id: Annotated[
        str | None, typer.Option("--text", metavar="ID", help="Print only this text, byte for byte when piped.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line for each text.")] = False,
) -> None:
    """Fetch a trace, reassemble each summary and verify its hash.

    Exit status: 0 every text is verified, 1 some text is not, 2 the trace could not be fetched.
    """
    from ...record.errors import InputError
    from ...telemetry.fetch import sources
    from ...telemetry.fetch.reassembly import rebuild

    if workspace is not None and (jaeger or header):
        raise InputError("--workspace reads from Azure Monitor, so it cannot go with --jaeger or --header.")
    if not all(":" in line for line in header or ()):
        raise InputError("Write a header as 'Name: value'.")
    trace_id = sources.trace_id_in(trace_id)
    if workspace is None:
        headers = {name.strip(): value for name, value in (line.split(":", 1) for line in header or ())}
        spans = sources.from_jaeger(jaeger or "http://localhost:16686", trace_id, headers)
    else:
        from ...telemetry.settings import azure_credential

        signed_in = azure_credential(credential.value)
        spans = sources.from_azure_monitor(workspace, trace_id, signed_in, days=days, endpoint=azure_endpoint)

    texts = rebuild(spans)
    if text_id is not None:
        known = ", ".join(text.id for text in texts) or "none"
        texts = [text for text in texts if text.id == text_id.strip()]
        if not texts:
            raise InputError(f"This trace holds no text with that id. Its ids: {known}.")
    if as_json:
        for text in texts:
            print(json.dumps(asdict(text)))
    elif text_id is not None:
        _print_alone(texts[0])
    else:
        print("\n".join(map(plain, _report(trace_id, spans, texts))))
    if any(text.status != "verified" for text in texts):
        raise typer.Exit(1)


def _print_alone(text: "RebuiltText") -> None:
    if text.status != "verified":
        print(f"onrecord: {_verdict(text)}", file=sys.stderr)
    if sys.stdout.isatty():
        print(plain(text.text))
    else:
        sys.stdout.buffer.write(text.text.encode("utf-8", "replace"))


def _report(trace_id: str, spans: Sequence["FetchedSpan"], texts: Sequence["RebuiltText"]) -> Iterator[str]:
    from ...telemetry.fetch.timeline import timeline

    yield f"Trace {trace_id}"
    yield from timeline(spans)
    for text in texts:
        yield ""
        yield " ".join(f"{text.kind} {text.id}: {_verdict(text)}".split())
        # The margin keeps a summary from passing itself off as one of this command's own lines.
        yield from (f"  | {line}" for line in text.text.replace("\r\n", "\n").split("\n") if text.text)
    yield ""
    verified = sum(text.status == "verified" for text in texts)
    yield f"The record holds every text in full: onrecord show --trace {trace_id}"
    yield f"{verified} of {len(texts)} texts verified." if texts else "This trace holds no summary."


def _verdict(text: "RebuiltText") -> str:
    from boltons.strutils import format_int_list

    match text.status:
        case "verified":
            redacted = ", as redacted" if text.redacted else ""
            return f"verified{redacted} ({len(text.text.encode()):,} bytes, sha256 {text.sha256})"
        case "incomplete":
            gaps = (("missing", list(text.missing)), ("cut", list(text.cut)))
            named = "; ".join(f"{how}: {format_int_list(parts, delim_space=True)}" for how, parts in gaps if parts)
            return f"INCOMPLETE ({text.parts} parts, counted from 0; {named})"
        case "mismatch":
            return "HASH MISMATCH (the parts do not add up to the text that was sent)"
        case "not_captured":
            return "not captured (capture_text is off, or the redaction hook failed)"
