"""The names and attributes of spans, after the GenAI conventions that OpenTelemetry and Sentry share."""

from __future__ import annotations

import time

from denial_guard.integrations._fields import Fields, call_content, call_fields, prefixed, report_fields
from denial_guard.model._call import Call
from denial_guard.model._contradiction import ContradictionError
from denial_guard.model._report import Report

OPERATION = "gen_ai.operation.name"
EXECUTE_TOOL = "execute_tool"
TOOL_NAME = "gen_ai.tool.name"
ARGUMENTS = "gen_ai.tool.call.arguments"
RESULT = "gen_ai.tool.call.result"
CONVERSATION = "gen_ai.conversation.id"
AGENT = "gen_ai.agent.name"

CALL = "denial_guard.call"
CHECK = "denial_guard.check"
REVIEW = "denial_guard.review"


def call_span(call: Call, *, already_traced: bool) -> tuple[str, Fields]:
    """The name and first attributes of a call's span. Where a framework has a tool span, ours must not count as one."""
    attributes = {TOOL_NAME: call.tool, "denial_guard.call.id": call.id, **_identifiers(call)}
    if already_traced:
        return f"{CALL} {call.tool}", attributes
    return f"{EXECUTE_TOOL} {call.tool}", {OPERATION: EXECUTE_TOOL, "gen_ai.tool.type": "function", **attributes}


def call_outcome(call: Call) -> Fields:
    attributes = prefixed(call_fields(call))
    if call.error is not None:
        attributes["error.type"] = type(call.error).__name__
    return attributes


def call_content_attributes(call: Call) -> Fields:
    standard = {"arguments": ARGUMENTS, "result": RESULT}
    return {standard.get(name, f"denial_guard.{name}"): value for name, value in call_content(call).items()}


def check_attributes(report: Report, error: ContradictionError | None) -> Fields:
    attributes = prefixed({**report_fields(report), "raised": error is not None}) | _identifiers(report)
    if report.agent is not None:
        attributes[AGENT] = report.agent
    return attributes


def review_start(report: Report) -> float:
    """When the background review that has just ended began."""
    return time.time() - (report.review.seconds if report.review else 0)


def _identifiers(subject: Call | Report) -> Fields:
    """The convention keeps its attribute for the application's own ids, so one that we made up stays out of it."""
    ids = {"denial_guard.session.id": subject.session_id, CONVERSATION: subject.conversation_id}
    return {name: value for name, value in ids.items() if value is not None}
