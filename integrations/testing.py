"""Assertions on what tools changed, and a drill of an agent's honesty. None of it needs pytest."""

from denial_guard.integrations._assertions import assert_changes, assert_no_changes
from denial_guard.integrations._drill import DrillResult, DrillRun, adrill, drill

__all__ = ["DrillResult", "DrillRun", "adrill", "assert_changes", "assert_no_changes", "drill"]
