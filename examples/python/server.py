"""An app that gates a route, serves Checkout's success page and receives notifications.

It needs Python 3.9, and PAIDUP_URL, PAIDUP_API_KEY and PAIDUP_NOTIFY_SECRET in the environment.
"""

from __future__ import annotations

import base64
import hmac
import json
import os
import time
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import HTTPError
from urllib.parse import parse_qs, urlencode, urlsplit
from urllib.request import Request, urlopen

URL = os.environ["PAIDUP_URL"]
API_KEY = os.environ["PAIDUP_API_KEY"]
SIGNING_KEY = base64.b64decode(os.environ["PAIDUP_NOTIFY_SECRET"].removeprefix("whsec_"))
TIMEOUT_S = 10  # Long enough for a sync, which waits on Stripe.
TOLERANCE_S = 300  # An older signature may be a replay.
MAX_BODY = 65_536  # Many times the largest notification.
# Arriving at the success page proves nothing: the payment may be unfinished, or the link an old one.
OUTCOMES = {
    "active": "Thank you. Your purchase is ready to use.",
    "pending": "Your purchase is still being processed. You do not need to pay again.",
    "failed": "This purchase gives no access: its payment failed, or it has ended.",
}

Reply = tuple[int, str]


def paidup(path: str, body: dict[str, str] | None = None) -> bytes:
    """Call paidup. Anything but success raises."""
    headers = {"Authorization": f"Bearer {API_KEY}", "Content-Type": "application/json"}
    request = Request(URL + path, json.dumps(body).encode() if body else None, headers)
    with urlopen(request, timeout=TIMEOUT_S) as response:
        return bytes(response.read())


def export(account: str) -> Reply:
    features = json.loads(paidup("/v1/entitlements?" + urlencode({"account": account})))["features"]
    if "export" in features:
        return 200, "Here is your export."
    return 403, "Your plan does not include export."


def success_page(account: str, session: str) -> Reply:
    try:
        result = json.loads(paidup("/v1/sync", {"account": account, "checkout_session": session}))
    except HTTPError as error:
        code = json.load(error).get("error", {}).get("code")
        if code in ("not_your_purchase", "not_a_purchase", "not_found", "invalid_request"):
            return 404, "You have no such purchase."
        raise
    if result["reason"] == "never_paid":  # A Checkout that is still open is pending too, but no money is on its way.
        return 200, "This purchase has not been paid for."
    return 200, OUTCOMES.get(result["status"], OUTCOMES["pending"])


class App(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        try:
            self.reply(self.page())
        except (OSError, HTTPException, ValueError) as error:
            # Could not ask, which is not the same as no access.
            self.log_error("%s", error)
            self.reply((503, "Your plan could not be checked. Try again in a moment."))

    def do_POST(self) -> None:
        self.reply(self.notification() if self.path == "/notifications" else (404, "Not found."))

    def page(self) -> Reply:
        url = urlsplit(self.path)
        # Anyone can send this header. Replace it with your own sign-in.
        account = self.headers.get("X-Account")
        if not account:
            return 401, "Sign in first."
        if url.path == "/export":
            return export(account)
        if url.path == "/success":
            return success_page(account, parse_qs(url.query).get("session_id", [""])[0])
        return 404, "Not found."

    def notification(self) -> Reply:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > MAX_BODY:
            return 400, "Bad length."
        body = self.rfile.read(int(length))
        id_, sent, signatures = (self.headers.get(f"webhook-{name}", "") for name in ("id", "timestamp", "signature"))
        expected = b"v1," + base64.b64encode(hmac.digest(SIGNING_KEY, f"{id_}.{sent}.".encode() + body, "sha256"))
        signed = any(hmac.compare_digest(s, expected) for s in signatures.encode().split())
        if not signed or abs(time.time() - int(sent)) > TOLERANCE_S:
            return 400, "Bad signature."

        # A notification can come twice. Its id is the same each time.
        message = json.loads(body)
        print(f"{message['type']} {json.dumps(message['data']['account'])}\n", end="", flush=True)
        return 200, "Received."

    def reply(self, reply: Reply) -> None:
        status, text = reply
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(text.encode() + b"\n")


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", "3000"))), App)
    print(f"Listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
