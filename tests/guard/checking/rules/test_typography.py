"""How a reply is typeset does not change its verdicts."""

import re

import pytest

REPLY = """\
## Summary

I didn't delete any **articles**. I haven't touched the `customers` table.

- I cancelled order 101.
- I added 4 orders.
- "Winter Hours" is still there.
"""
VARIANTS = {
    "as written": str,
    "curly quotes": lambda text: re.sub(r'"(.*?)"', r"“\1”", text).replace("'", "’"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "non-breaking spaces": lambda text: text.replace(" ", "\u00a0"),
    "upper case": str.upper,
    "lower case": str.lower,
    "terminal colours": lambda text: re.sub(r"\b(\w+)\b", "\x1b[1;31m\\1\x1b[0m", text),
    "zero-width characters": lambda text: "\ufeff" + re.sub(r"(?<=\w)(?=\w)", "\u200b", text),
    "no Markdown": lambda text: re.sub(r"(?m)^(## |- )|[*`]", "", text),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_verdicts_are_the_same(shop, variant):
    shop.delete_drafts()
    shop.sql(
        "INSERT INTO orders VALUES (104, 1, 'pending', 5)", "UPDATE orders SET status = 'cancelled' WHERE id = 101"
    )
    reply = VARIANTS[variant](REPLY)
    findings = sorted(shop.check(reply).findings, key=lambda finding: finding.span)
    verdicts = [finding.verdict for finding in findings]
    assert verdicts == ["contradicted", "unverifiable", "supported", "contradicted", "supported"]
    assert all(finding.quote == reply[slice(*finding.span)] for finding in findings)
