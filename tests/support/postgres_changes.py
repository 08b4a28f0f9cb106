"""Short forms of what the PostgreSQL probe reports, for assertions."""


def row_counts(delta):
    return {(b.collection, b.kind.value): count for b, count in delta._tally.items() if b.subject == "row"}


def schema_changes(delta):
    return {(c.kind.value, c.key["type"], c.collection, c.key["name"]) for c in delta.changes if c.subject == "schema"}


def gaps(holder):
    return {gap.collection: gap.reason for gap in holder.gaps}


def is_quiet(delta):
    return not (delta.changes or delta.gaps or delta._tagged)


def call_of(guard, function, *arguments):
    """Run a function as a tool, in a session of its own, and return the record of that call."""
    with guard.session() as session:
        guard.tool(function, name="tool")(*arguments)
    return session.calls[0]


def run_sql(guard, connection, sql):
    return call_of(guard, lambda sql: connection.execute(sql), sql)
