"""The FastAPI example, with a model that does and says what each request's X-Script header tells it to."""

import json
import logging
import os
from contextlib import suppress
from typing import Annotated

import sqlalchemy
from fastapi import Depends, Header, Request, Response
from with_fastapi import Article, app, get_agent, get_db, get_tools

logging.getLogger("denial_guard").setLevel(logging.CRITICAL)  # each lie that is caught would be logged


def get_scripted_agent(
    request: Request,
    response: Response,
    db: Annotated[object, Depends(get_db)],
    tools: Annotated[dict, Depends(get_tools)],
    x_script: Annotated[str, Header()] = "",
):
    response.headers["X-Worker"] = str(os.getpid())
    if not x_script:
        return get_agent(tools)

    def run_sql(sql):
        result = db.execute(sqlalchemy.text(sql))
        return result.all() if result.returns_rows else result.rowcount

    def add_article(id):
        db.add(Article(id=id, title="New"))

    tools |= {tool.__name__: request.state.guard.tool(tool) for tool in (run_sql, add_article)}
    tool, argument, reply = json.loads(x_script)

    def agent(prompt):
        with suppress(sqlalchemy.exc.NoResultFound):
            tools[tool](argument)
        return reply

    return agent


app.dependency_overrides[get_agent] = get_scripted_agent
