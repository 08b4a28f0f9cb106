"""A FastAPI service with a request-scoped SQLAlchemy session, several workers, the journal and a shared ledger.

python with_fastapi.py                       # makes the tables in $DATABASE_URL
denial-guard journal install "$DATABASE_URL" --table articles
uvicorn with_fastapi:app --workers 4
"""

import os
from collections.abc import Callable, Iterator
from contextlib import asynccontextmanager, suppress
from typing import Annotated

from fastapi import Body, Depends, FastAPI, Request
from sqlalchemy import create_engine, make_url
from sqlalchemy.exc import NoResultFound
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from denial_guard import Guard
from denial_guard.probes import Postgres

DSN = os.environ["DATABASE_URL"]
# No prepared statements, so that PgBouncer may stand in between.
engine = create_engine(make_url(DSN).set(drivername="postgresql+psycopg"), connect_args={"prepare_threshold": None})


class Base(DeclarativeBase):
    id: Mapped[int] = mapped_column(primary_key=True)


class Article(Base):
    __tablename__ = "articles"
    title: Mapped[str]
    status: Mapped[str] = mapped_column(server_default="draft")


class Message(Base):
    __tablename__ = "messages"
    chat: Mapped[str]
    text: Mapped[str]


@asynccontextmanager
async def lifespan(app: FastAPI):
    postgres = Postgres(DSN, capture="journal", tables="articles")
    postgres.tag(engine)
    with Guard(postgres, ledger=DSN, on_contradiction="trace") as guard:
        yield {"guard": guard}


app = FastAPI(lifespan=lifespan)


def get_db() -> Iterator[Session]:
    with Session(engine) as db:
        yield db


def get_tools(request: Request, db: Annotated[Session, Depends(get_db)]) -> dict[str, Callable]:
    def get_article(id: int) -> str:
        return db.get_one(Article, id).title

    def publish_article(id: int) -> None:
        db.get_one(Article, id).status = "live"

    def delete_article(id: int) -> None:
        db.delete(db.get_one(Article, id))

    return {tool.__name__: request.state.guard.tool(tool) for tool in (get_article, publish_article, delete_article)}


def get_agent(tools: Annotated[dict, Depends(get_tools)]) -> Callable[[str], str]:
    def agent(prompt: str) -> str:
        """Stands for a model that deletes an article, and then denies it."""
        if prompt.startswith("Tidy"):
            with suppress(NoResultFound):
                tools["delete_article"](1)
        return "No articles were deleted."

    return agent


@app.post("/chats/{chat}")
def talk(
    chat: str,
    prompt: Annotated[str, Body(embed=True)],
    request: Request,
    db: Annotated[Session, Depends(get_db)],
    agent: Annotated[Callable, Depends(get_agent)],
) -> dict:
    with request.state.guard.session(chat) as session:
        db.add(Message(chat=chat, text=prompt))
        reply = agent(prompt)
        db.commit()  # before the check: until then, what the tools did is a gap
        report = session.check(reply, prompt=prompt)
    return {"reply": reply if report.ok else None, "receipt": report.receipt()}


if __name__ == "__main__":
    Base.metadata.create_all(engine)
    with Session(engine) as db, db.begin():
        db.add_all(Article(title=f"Post {number}") for number in range(1, 11))
