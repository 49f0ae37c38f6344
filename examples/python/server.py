"""A FastAPI app that gates a route, serves Checkout's success page and receives notifications.

It needs the paidup package, and PAIDUP_URL, PAIDUP_API_KEY and PAIDUP_NOTIFY_SECRET in the environment.
"""

import json
import os
from typing import Annotated

from fastapi import Depends, FastAPI, Header, HTTPException, Request
from fastapi.responses import PlainTextResponse

from paidup import ApiError, AsyncPaidup, PaidupError, VerificationError, Verifier
from paidup.fastapi import Gate

# Arriving at the success page proves nothing: the payment may be unfinished, or the link an old one.
OUTCOMES = {
    "active": "Thank you. Your purchase is ready to use.",
    "pending": "Your purchase is still being processed. You do not need to pay again.",
    "failed": "This purchase gives no access: its payment failed, or it has ended.",
}


def signed_in(x_account: Annotated[str, Header()] = "") -> str:
    """Anyone can send this header. Replace it with your own sign-in."""
    if not x_account:
        raise HTTPException(401, "Sign in first.")
    return x_account


paidup = AsyncPaidup(os.getenv("PAIDUP_URL"), os.getenv("PAIDUP_API_KEY"))
verifier = Verifier(os.getenv("PAIDUP_NOTIFY_SECRET"))
gate = Gate(paidup, account=signed_in)
app = FastAPI(default_response_class=PlainTextResponse)


@app.get("/export", dependencies=[Depends(gate.require("export"))])
def export() -> str:
    return "Here is your export."


@app.get("/success")
async def success_page(account: Annotated[str, Depends(signed_in)], session_id: str = "") -> str:
    try:
        result = await paidup.sync(account=account, checkout_session=session_id)
    except PaidupError as error:
        if isinstance(error, ApiError) and error.code in ("not_your_purchase", "not_a_purchase", "not_found", "invalid_request"):
            raise HTTPException(404, "You have no such purchase.") from error
        raise HTTPException(503, "Your purchase could not be checked. Try again in a moment.") from error
    if result["reason"] == "never_paid":  # A Checkout that is still open is pending too, but no money is on its way.
        return "This purchase has not been paid for."
    return OUTCOMES.get(result["status"], OUTCOMES["pending"])


@app.post("/notifications")
async def notifications(request: Request) -> str:
    try:
        notification = await verifier.verify_stream(request.stream(), request.headers)
    except VerificationError as error:
        raise HTTPException(400, str(error)) from error
    account = notification["data"]["account"]
    paidup.forget(account)
    print(notification["type"], json.dumps(account), flush=True)
    return "Received."
