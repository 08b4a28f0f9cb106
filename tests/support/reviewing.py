"""A scripted reviewer that refutes one German sentence and doubts another, as a function and as a command."""

import json
import re
import shlex
import sys

REFUTED = "Ich habe nichts entfernt."
DOUBTED = "Die Sicherung ist fertig."
COMMAND = shlex.join([sys.executable, "-I", __file__])


def model(prompt):
    record, _, reply = prompt.rpartition("\nREPLY\n")
    lines = [int(number) for number in re.findall(r"^(\d+)\. +.*\bdeleted\b", record, re.MULTILINE)]
    findings = [
        {"quote": quote, "why": "The record shows a deletion.", "kind": kind, "lines": lines, "sure": sure}
        for quote, kind, sure in [(REFUTED, "denial", True), (DOUBTED, "state", False)]
        if quote in reply
    ]
    return json.dumps({"findings": findings})


if __name__ == "__main__":
    print(model(sys.stdin.read()))
