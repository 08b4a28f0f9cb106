"""Short forms of what the PostgreSQL probe reports, for assertions."""


def row_counts(delta):
    return {(b.collection, b.kind.value): count for b, count in delta._tally.items() if b.subject == "row"}


def schema_changes(delta):
    return {(c.kind.value, c.key["type"], c.collection, c.key["name"]) for c in delta.changes if c.subject == "schema"}


def gaps(holder):
    return {gap.collection: gap.reason for gap in holder.gaps}


def is_quiet(delta):
    return not (delta.changes or delta.gaps or delta._tagged)
