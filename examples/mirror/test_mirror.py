"""Runs the mirror on PostgreSQL, which the PG… variables must name, against the sandbox."""

import os
import subprocess
import sys
import threading
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

import mirror
from paidup import NoAnswer, Verifier
from paidup.sandbox import Sandbox

FREE, PRO = {"projects": 1}, {"export": None, "projects": 50}


@pytest.fixture
def app():
    """An app whose notification handler follows the recipe, while its listening is set."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            notification = verifier.verify(self.rfile.read(int(self.headers["Content-Length"])), self.headers)
            if app.listening and notification["type"] == "entitlements.changed":
                with psycopg.connect(autocommit=True) as own:
                    mirror.note_change(own, notification["data"]["account"])
            self.send_response(200)
            self.end_headers()

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    try:
        with psycopg.connect(autocommit=True) as db, Sandbox(notify_url=f"http://127.0.0.1:{server.server_port}") as sandbox:
            db.execute("drop table if exists paidup_accounts, paidup_features cascade")
            db.execute(Path(__file__).with_name("schema.sql").read_text())
            verifier = Verifier(sandbox.env["PAIDUP_NOTIFY_SECRET"])
            paidup = mirror.connect(sandbox.env["PAIDUP_URL"], sandbox.env["PAIDUP_API_KEY"])
            app = SimpleNamespace(db=db, sandbox=sandbox, paidup=paidup, listening=True)
            yield app
    finally:
        server.shutdown()
        server.server_close()


def access(app, account):
    return dict(app.db.execute("select feature, max_count from paidup_access where account = %s", [account]))


def test_the_command_fills_the_table_and_notifications_keep_it_right(app):
    app.listening = False
    bought = app.sandbox.buy(account="ann's; --", plan="pro")
    subprocess.run([sys.executable, mirror.__file__, "fill"], env={**os.environ, **app.sandbox.env, "DATABASE_URL": ""}, check=True)
    assert access(app, "ann's; --") == PRO

    app.listening = True
    app.sandbox.refund(bought["purchase"])
    app.sandbox.buy(account="bob", plan="pro")
    mirror.refresh(app.db, app.paidup)
    assert [access(app, "ann's; --"), access(app, "bob")] == [FREE, PRO]


def test_a_limit_falls_at_changes_at_with_no_notification(app):
    app.listening = False
    ends = datetime.fromisoformat(app.paidup.grant(account="ann", plan="pro", for_="1d", reason="a trial")["until"])
    mirror.fill(app.db, app.paidup)
    mirror.refresh(app.db, app.paidup, now=ends)  # This clock is ahead of paidup's.
    assert access(app, "ann") == PRO
    app.sandbox.advance("2d")
    mirror.refresh(app.db, app.paidup, now=ends + timedelta(seconds=1))
    assert access(app, "ann") == FREE


@pytest.mark.parametrize("refreshed_meanwhile", [False, True])
def test_an_old_page_does_not_undo_a_refund(app, refreshed_meanwhile):
    bought = app.sandbox.buy(account="ann", plan="pro")

    def slow_export():
        page = list(app.paidup.all_entitlements())
        app.sandbox.refund(bought["purchase"])
        if refreshed_meanwhile:
            mirror.refresh(app.db, app.paidup)
        yield from page

    mirror.fill(app.db, SimpleNamespace(all_entitlements=slow_export))
    mirror.refresh(app.db, app.paidup)
    assert access(app, "ann") == FREE


def test_an_account_that_is_no_longer_stored_has_the_free_features(app):
    app.sandbox.buy(account="ann", plan="pro")
    mirror.refresh(app.db, app.paidup)
    app.sandbox.reset()
    mirror.fill(app.db, app.paidup)
    mirror.refresh(app.db, app.paidup)
    assert access(app, "ann") == FREE


def test_an_outage_changes_nothing_and_leaves_the_account_due(app):
    bought = app.sandbox.buy(account="ann", plan="pro")
    mirror.refresh(app.db, app.paidup)
    app.sandbox.refund(bought["purchase"])
    app.sandbox.stop()
    with pytest.raises(NoAnswer):
        mirror.refresh(app.db, app.paidup)
    assert access(app, "ann") == PRO
    assert app.db.execute("select account from paidup_accounts where due_at <= now()").fetchall() == [("ann",)]
