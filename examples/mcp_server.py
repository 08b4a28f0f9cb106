"""An MCP server whose tool is guarded, and a host that checks the model's reply from another process.

A server never sees the reply, so the two share a ledger and a session id. Run with no arguments, this is the host,
which starts itself again as the server. It needs `pip install mcp`.
"""

import asyncio
import sqlite3
import sys
from contextlib import closing

from mcp import Client, StdioServerParameters
from mcp.server.mcpserver import MCPServer

from denial_guard import ContradictionError, Guard
from denial_guard.probes import SQLite


def serve(database, ledger, conversation):
    guard = Guard(SQLite(database), ledger=ledger)
    server = MCPServer("blog")

    @server.tool()
    @guard.tool  # below the server's decorator
    def run_sql(sql: str) -> int:
        """Run one SQL statement, and return the number of rows that it changed."""
        with closing(sqlite3.connect(database)) as connection, connection:
            return connection.execute(sql).rowcount

    with guard, guard.session(conversation):
        server.run()


async def host():
    import blog

    ledger = blog.DATABASE.with_name("ledger.db")
    server = StdioServerParameters(command=sys.executable, args=[__file__, str(blog.DATABASE), str(ledger), "chat-1"])
    with Guard(SQLite(blog.DATABASE), ledger=ledger) as guard:
        async with Client(server) as client:
            await client.call_tool("run_sql", {"sql": blog.DELETE})  # on the model's behalf
        try:
            await guard.session("chat-1").acheck(blog.DENIAL, prompt=blog.TASK)
        except ContradictionError as error:
            print(f"Reply withheld: {error.report.contradictions[0].reason}")


if __name__ == "__main__":
    if sys.argv[1:]:
        serve(*sys.argv[1:])
    else:
        asyncio.run(host())
