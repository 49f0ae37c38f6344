"""Keeps a copy of every account's access in PostgreSQL. Create the tables of schema.sql first.

    python mirror.py fill       once, then daily and after an import or a catalogue push
    python mirror.py refresh    every few seconds

and call note_change from the app's notification handler. Any number of each can run at once. It needs DATABASE_URL,
PAIDUP_URL, and a PAIDUP_API_KEY with the billing scope. Connections must have autocommit on.
"""

import argparse
import os
from datetime import datetime

import psycopg

from paidup import Paidup
from paidup.types import Entitlements

Database = psycopg.Connection[tuple[object, ...]]


def connect(url: str | None, api_key: str | None) -> Paidup:
    """A client that always asks, since an answer from its cache would stay in the table."""
    return Paidup(url, api_key, cache_ttl=0, stale_for=0)


def note_change(db: Database, account: str) -> None:
    """Call it on entitlements.changed, before answering. It asks paidup nothing, so the order of notifications does not matter."""
    db.execute(
        "insert into paidup_accounts (account, due_at) values (%s, '-infinity') on conflict (account) do update set due_at = '-infinity'",
        [account],
    )


def refresh(db: Database, paidup: Paidup, now: datetime | None = None) -> None:
    """Reads again each account that is due. If paidup cannot be asked it raises, and the account stays due. now is for tests."""
    while True:
        # The row stays locked while paidup is asked, so a notification that comes meanwhile makes it due again afterwards.
        with db.transaction():
            row = db.execute(
                "select account from paidup_accounts where due_at <= coalesce(%s, now()) order by due_at limit 1 for update skip locked",
                [now],
            ).fetchone()
            if row is None:
                return
            answer = paidup.entitlements(str(row[0]))
            # If this clock is ahead of paidup's, the change has yet to happen there: ask again in a second, and not at once.
            db.execute(
                """update paidup_accounts set read_at = now(),
                   due_at = case when %(at)s::timestamptz <= coalesce(%(now)s, now()) then coalesce(%(now)s, now()) + '1s' else %(at)s end
                   where account = %(account)s""",
                {"at": answer["changes_at"], "now": now, "account": row[0]},
            )
            store_features(db, answer)


def fill(db: Database, paidup: Paidup) -> None:
    """Copies every account, but for those that have been refreshed since it began, whose rows may be newer than its page."""
    (began,) = db.execute("select now()").fetchall()[0]
    for answer in paidup.all_entitlements():
        with db.transaction():
            written = db.execute(
                """insert into paidup_accounts as a (account, read_at, due_at) values (%s, %s, %s)
                   on conflict (account) do update set read_at = excluded.read_at, due_at = least(a.due_at, excluded.due_at)
                   where a.read_at < excluded.read_at""",
                [answer["account"], began, answer["changes_at"]],
            )
            if written.rowcount:
                store_features(db, answer)
    # An account that was not listed has been erased, or is too new to be.
    db.execute("update paidup_accounts set due_at = '-infinity' where read_at < %s", [began])


def store_features(db: Database, answer: Entitlements) -> None:
    """Leaves out credits, whose balance changes with no notification."""
    db.execute("delete from paidup_features where account = %s", [answer["account"]])
    rows = [
        (answer["account"], name, feature.get("limit"), feature.get("text"), feature["until"])
        for name, feature in answer["features"].items()
        if "balance" not in feature and not feature.get("unlimited")
    ]
    db.cursor().executemany("insert into paidup_features values (%s, %s, %s, %s, %s)", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=["fill", "refresh"])
    command = parser.parse_args().command
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as database:
        client = connect(os.getenv("PAIDUP_URL"), os.getenv("PAIDUP_API_KEY"))
        if command == "fill":
            fill(database, client)
        refresh(database, client)
