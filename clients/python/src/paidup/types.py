"""The API's requests and replies. generate.py writes this file from openapi.yaml, which describes each field.

Times are RFC 3339 strings. Literals gain members over time: pass over those that you do not know.
In a request, a field whose name is a Python keyword takes a trailing underscore.
"""

from typing import Literal, NotRequired, TypedDict


class ErrorError(TypedDict):
    code: Literal["invalid_request", "unauthorized", "forbidden", "not_your_purchase", "not_found", "method_not_allowed", "idempotency_key_reused", "already_claimed", "too_large", "not_a_purchase", "payment_not_paid", "over_limit", "unavailable", "stripe_unavailable", "not_set_up", "insufficient_credits", "over_release", "already_settled", "bad_signature", "bad_event"]
    message: str


class Error(TypedDict):
    error: ErrorError


class Feature(TypedDict):
    limit: NotRequired[int]
    balance: NotRequired[int]
    unlimited: NotRequired[bool]
    text: NotRequired[str]
    refills_at: NotRequired[str]
    until: str | None
    changes_at: NotRequired[str]
    sources: list[str]
    more_sources: NotRequired[int]


class Notice(TypedDict):
    kind: Literal["payment_failed", "payment_pending", "payment_required", "dispute_open"]
    source: str


class Entitlements(TypedDict):
    account: str
    version: int
    features: dict[str, Feature]
    notices: list[Notice]
    changes_at: str | None


class EntitlementsPage(TypedDict):
    entitlements: list[Entitlements]
    next: str | None


class Spent(TypedDict):
    id: str
    taken: int
    balance: int
    unlimited: NotRequired[bool]


class Held(TypedDict):
    id: str
    taken: int
    balance: int
    expires_at: str
    unlimited: NotRequired[bool]


class Lot(TypedDict):
    source: str
    state: Literal["usable", "expired", "revoked", "ended", "suspended"]
    credits: int
    spent: int
    carried: NotRequired[int]
    left: int
    arrived_at: str
    ends_at: str | None


class CreditEntryLotsItem(TypedDict):
    source: str
    arrived_at: str
    amount: int


class CreditEntry(TypedDict):
    id: str
    kind: Literal["spend", "release"]
    at: str
    amount: int
    balance: int
    note: NotRequired[str]
    released: NotRequired[int]
    spend: NotRequired[str]
    lots: list[CreditEntryLotsItem]


class Credits(TypedDict):
    feature: str
    balance: int
    held: int
    owed: int
    unlimited: NotRequired[bool]
    refills_at: str | None
    lots: list[Lot]
    history: list[CreditEntry]
    next: str | None


State = Literal["trialing", "active", "canceling", "payment_pending", "payment_failed", "overdue", "paused", "ended", "refunded", "disputed", "scheduled"]


class PurchasedPlan(TypedDict):
    plan: str
    price: str | None
    quantity: int
    interval: str | None
    interval_count: NotRequired[int]
    unit_amount: int | None
    currency: str | None


class GivenPlan(TypedDict):
    plan: str
    quantity: int
    until: str | None


class Owed(TypedDict):
    amount: int
    currency: str
    payment: str


class Purchase(TypedDict):
    id: str
    kind: Literal["subscription", "order"]
    customer: str | None
    created: str
    state: Literal["trialing", "active", "canceling", "payment_pending", "payment_failed", "overdue", "paused", "ended", "refunded", "disputed", "scheduled"]
    plans: list[PurchasedPlan]
    renews_at: str | None
    ends_at: str | None
    trial_ends_at: str | None
    access_until: str | None
    has_access: bool
    gives: list[GivenPlan]
    owed: Owed | None


class GrantFeaturesAdd(TypedDict):
    add: int


class GrantFeaturesText(TypedDict):
    text: str


class GrantFeaturesCredits(TypedDict):
    credits: int | Literal["unlimited"]
    every: NotRequired[Literal["day", "week", "month", "year"]]
    expires: NotRequired[str]


AccountGrant = TypedDict("AccountGrant", {
    "id": str,
    "plan": str | None,
    "features": NotRequired[dict[str, bool | int | Literal["quantity"] | GrantFeaturesAdd | GrantFeaturesText | GrantFeaturesCredits]],
    "quantity": int,
    "state": Literal["trialing", "active", "canceling", "payment_pending", "payment_failed", "overdue", "paused", "ended", "refunded", "disputed", "scheduled"],
    "from": str,
    "until": str | None,
})


class AccountOverview(TypedDict):
    account: str
    entitlements: Entitlements
    customers: list[str]
    purchases: list[Purchase]
    grants: list[AccountGrant]
    more_purchases: NotRequired[int]
    more_grants: NotRequired[int]


class Payment(TypedDict):
    id: str
    purchase: str
    created: str
    amount: int
    currency: str
    state: Literal["open", "processing", "needs_action", "failed", "paid", "partly_refunded", "refunded", "disputed", "void", "written_off"]
    refunded: int
    credit_notes: int
    payable: bool


class PaymentPage(TypedDict):
    payments: list[Payment]
    next: str | None


class AccountRow(TypedDict):
    account: str
    plan: str | None
    quantity: int
    state: Literal["trialing", "active", "canceling", "payment_pending", "payment_failed", "overdue", "paused", "ended", "refunded", "disputed", "scheduled"]
    renews_at: str | None
    ends_at: str | None
    customer: str | None
    source: str
    kind: Literal["subscription", "order", "grant"]
    has_access: bool
    unlinked: NotRequired[bool]


class AccountPage(TypedDict):
    accounts: list[AccountRow]
    next: str | None


Grant = TypedDict("Grant", {
    "id": str,
    "account": str,
    "plan": str,
    "features": NotRequired[dict[str, bool | int | Literal["quantity"] | GrantFeaturesAdd | GrantFeaturesText | GrantFeaturesCredits]],
    "quantity": int,
    "from": str,
    "warnings": NotRequired[list[str]],
    "until": str | None,
    "reason": str,
    "payment": NotRequired[str],
    "payment_status": NotRequired[str],
    "evidence": NotRequired[str],
    "notified": NotRequired[bool],
    "operator": str,
    "created": str,
    "request": NotRequired[str],
    "revoked": NotRequired[str],
    "revoked_by": NotRequired[str],
    "revoke_reason": NotRequired[str],
})


class EntitlementsChangedData(TypedDict):
    account: str
    version: int
    cause: Literal["event", "reconcile", "catalog", "operator", "success_page", "clock"]


class EntitlementsChanged(TypedDict):
    id: str
    type: Literal["entitlements.changed"]
    timestamp: str
    data: EntitlementsChangedData


class PaymentUnsuccessfulData(TypedDict):
    account: str
    purchase: str
    payment: str
    amount: NotRequired[int]
    currency: str
    attempt: int


class PaymentUnsuccessful(TypedDict):
    id: str
    type: Literal["payment.failed", "payment.action_required"]
    timestamp: str
    data: PaymentUnsuccessfulData


class PaymentRefundedData(TypedDict):
    account: str
    purchase: str
    payment: str
    amount: int
    currency: str
    refund: str


class PaymentRefunded(TypedDict):
    id: str
    type: Literal["payment.refunded"]
    timestamp: str
    data: PaymentRefundedData


class DisputeChangedData(TypedDict):
    account: str
    purchase: str
    payment: str
    amount: NotRequired[int]
    currency: str
    dispute: str
    status: str


class DisputeChanged(TypedDict):
    id: str
    type: Literal["dispute.opened", "dispute.closed"]
    timestamp: str
    data: DisputeChangedData


class PaymentSucceededData(TypedDict):
    account: str
    purchase: str
    payment: str
    amount: int
    currency: str


class PaymentSucceeded(TypedDict):
    id: str
    type: Literal["payment.succeeded"]
    timestamp: str
    data: PaymentSucceededData


class SubscriptionEndingData(TypedDict):
    account: str
    purchase: str
    ends_at: str


class SubscriptionEnding(TypedDict):
    id: str
    type: Literal["trial.ending", "subscription.canceling"]
    timestamp: str
    data: SubscriptionEndingData


class CreditsExhaustedData(TypedDict):
    account: str
    feature: str


class CreditsExhausted(TypedDict):
    id: str
    type: Literal["credits.exhausted"]
    timestamp: str
    data: CreditsExhaustedData


Notification = EntitlementsChanged | PaymentUnsuccessful | PaymentRefunded | DisputeChanged | PaymentSucceeded | SubscriptionEnding | CreditsExhausted


class GetPaymentUrlResult(TypedDict):
    url: str


class SyncRequest(TypedDict):
    checkout_session: str
    account: str


class SyncResult(TypedDict):
    status: Literal["active", "pending", "failed"]
    reason: Literal["has_access", "payment_pending", "price_not_in_catalog", "paid_without_access", "active_without_access", "unlinked", "never_paid", "expired", "refunded", "disputed", "unknown"]
    entitlements: Entitlements


class ClaimRequest(TypedDict):
    account: str
    checkout_session: NotRequired[str]
    email: NotRequired[str]


class ClaimResult(TypedDict):
    claimed: list[str]
    entitlements: Entitlements


class LinkRequest(TypedDict):
    account: str
    stripe_id: str
    reason: NotRequired[str]


class LinkResult(TypedDict):
    account: str
    stripe_id: str
    taken_from: list[str]
    not_moved: list[str]
    entitlements: Entitlements


class GrantRequest(TypedDict):
    account: str
    plan: NotRequired[str]
    features: NotRequired[dict[str, bool | int | Literal["quantity"] | GrantFeaturesAdd | GrantFeaturesText | GrantFeaturesCredits]]
    quantity: NotRequired[int]
    from_: NotRequired[str]
    for_: NotRequired[str]
    after_current: NotRequired[bool]
    until: NotRequired[str]
    forever: NotRequired[bool]
    reason: str
    payment: NotRequired[str]
    evidence: NotRequired[str]
    notified: NotRequired[bool]


class RevokeRequest(TypedDict):
    reason: str


class SpendRequest(TypedDict):
    account: str
    feature: str
    amount: int
    note: NotRequired[str]
    partial: NotRequired[bool]


class HoldRequest(TypedDict):
    account: str
    feature: str
    amount: int
    for_: str
    ahead: NotRequired[int]
    note: NotRequired[str]
    partial: NotRequired[bool]


class SettleRequest(TypedDict):
    account: str
    hold: str
    amount: int


class ReleaseRequest(TypedDict):
    account: str
    spend: str
    amount: NotRequired[int]


class ReleaseResult(TypedDict):
    balance: int
