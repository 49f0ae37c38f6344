openapi: 3.0.3
info:
  title: paidup
  version: "1"
  description: |
    Times are RFC 3339, in UTC. Replies may gain fields, and enumerations may gain values.
    A request body holds at most 64 KiB, and a field that is not listed here is refused.
    A wrong method is answered 405 and an unknown path 404. The gateway can also answer 429 or 5xx, with a body of its own.

    The notifications that paidup posts to your app are under the schema `Notification`.
security:
  - key: []
paths:
  /v1/entitlements:
    get:
      operationId: getEntitlements
      summary: What an account may use
      description: Needs the read scope. An unknown account has the free features. A failure is never a 200.
      parameters:
        - {name: account, in: query, required: true, schema: {$ref: "#/components/schemas/Account"}}
        - name: at
          in: query
          description: A later time to answer for, if nothing else happens. The default is now.
          schema: {type: string, format: date-time}
      responses:
        "200":
          description: The account's access.
          content: {application/json: {schema: {$ref: "#/components/schemas/Entitlements"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/entitlements/all:
    get:
      operationId: listEntitlements
      summary: What every stored account may use
      description: |
        Needs the billing scope. Accounts come in no particular order, and one can come twice if the catalogue is pushed meanwhile. Go on until `next` is null.
        An account that is not listed has the free features. A purchase that is nobody's is listed under the Stripe id that it is held under.
      parameters:
        - {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
      responses:
        "200":
          description: The answers of up to 1,000 accounts.
          content: {application/json: {schema: {$ref: "#/components/schemas/EntitlementsPage"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/account:
    get:
      operationId: getAccount
      summary: An account's purchases and grants, for a billing page
      description: Needs the billing scope. It makes no call to Stripe. An unknown account has empty lists.
      parameters:
        - {name: account, in: query, required: true, schema: {$ref: "#/components/schemas/Account"}}
      responses:
        "200":
          description: The account.
          content: {application/json: {schema: {$ref: "#/components/schemas/AccountOverview"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/payments:
    get:
      operationId: listPayments
      summary: An account's payments, newest first
      description: Needs the billing scope. It makes no call to Stripe. Open invoices are listed, and drafts are not.
      parameters:
        - {name: account, in: query, required: true, schema: {$ref: "#/components/schemas/Account"}}
        - {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
      responses:
        "200":
          description: Up to 100 payments.
          content: {application/json: {schema: {$ref: "#/components/schemas/PaymentPage"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/payments/{id}/url:
    get:
      operationId: getPaymentUrl
      summary: Stripe's page on which to make a payment, or its receipt
      description: |
        Needs the billing scope. The link is read from Stripe and expires, so ask for it when the customer clicks.
        It is 404 if the payment is not that account's, or has neither an invoice nor a charge.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - {name: account, in: query, required: true, schema: {$ref: "#/components/schemas/Account"}}
      responses:
        "200":
          description: The link.
          content: {application/json: {schema: {type: object, required: [url], properties: {url: {type: string}}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/accounts:
    get:
      operationId: listAccounts
      summary: Who is on what
      description: |
        Needs the billing scope. There is a row for each plan of each purchase or grant that is not over. An account that has none is listed by its newest that is.
        Accounts come in no particular order, and one can come twice if the catalogue is pushed meanwhile. With a filter a page can be empty, so go on until `next` is null.
      parameters:
        - {name: plan, in: query, schema: {type: string}}
        - {name: state, in: query, schema: {$ref: "#/components/schemas/State"}}
        - {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
      responses:
        "200":
          description: The rows of up to 100 accounts.
          content: {application/json: {schema: {$ref: "#/components/schemas/AccountPage"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/sync:
    post:
      operationId: sync
      summary: Read a Checkout Session from Stripe now, for the success page
      description: Needs the write scope. It never links a purchase to the account.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [checkout_session, account]
              properties:
                checkout_session: {type: string, pattern: ^cs_}
                account: {$ref: "#/components/schemas/Account"}
      responses:
        "200":
          description: The state of the purchase.
          content:
            application/json:
              schema:
                type: object
                required: [status, reason, entitlements]
                properties:
                  status:
                    type: string
                    enum: [active, pending, failed]
                    description: "`active` is a purchase that gives something. `pending` is a payment that has not finished, or one for a price that gives nothing yet. `failed` is also a purchase that gives access no longer."
                  reason:
                    type: string
                    enum: [has_access, payment_pending, price_not_in_catalog, paid_without_access, active_without_access, unlinked, never_paid, expired, refunded, disputed, unknown]
                    description: The cause that `paidup explain` gives. It is `has_access` whenever the status is `active`, and `never_paid` for a Checkout that is still open.
                  entitlements: {$ref: "#/components/schemas/Entitlements"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/claims:
    post:
      operationId: claim
      summary: Give an account the purchases that belong to nobody
      description: |
        Needs the write scope. It never takes a purchase from an account, nor from one that was erased, and it is safe to repeat.
        A subscription's renewals and one-time lines follow it.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              description: Give exactly one of `checkout_session` and `email`.
              additionalProperties: false
              required: [account]
              properties:
                account: {$ref: "#/components/schemas/Account"}
                checkout_session: {type: string, pattern: ^cs_}
                email: {type: string, maxLength: 320, description: "An address that you have verified, in any letter case. Whoever can pass one here gets its purchases."}
      responses:
        "200":
          description: Done, even if nothing matched.
          content:
            application/json:
              schema:
                type: object
                required: [claimed, entitlements]
                properties:
                  claimed: {type: array, items: {type: string}, description: The purchases that this request moved. It is empty for a repeat.}
                  entitlements: {$ref: "#/components/schemas/Entitlements"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409":
          description: "`already_claimed`: the Checkout Session is another account's, or an erased one's."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/links:
    post:
      operationId: link
      summary: Give a Stripe customer, or one purchase, to an account
      description: Needs the write scope. It takes a purchase from whoever has it, so the Stripe id must not come from the browser. A claim does not.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [account, stripe_id]
              properties:
                account: {$ref: "#/components/schemas/Account"}
                stripe_id: {type: string, pattern: ^(cus|sub|cs|in|pi|ch|py)_}
                reason: {$ref: "#/components/schemas/Text"}
      responses:
        "200":
          description: The link is in place.
          content:
            application/json:
              schema:
                type: object
                required: [account, stripe_id, taken_from, not_moved, entitlements]
                properties:
                  account: {$ref: "#/components/schemas/Account"}
                  stripe_id: {type: string}
                  taken_from: {type: array, items: {$ref: "#/components/schemas/Account"}, description: "The accounts that lost a purchase, or the customer's link."}
                  not_moved: {type: array, items: {type: string}, description: "The customer's purchases that stay elsewhere, because they name an account themselves."}
                  entitlements: {$ref: "#/components/schemas/Entitlements"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/grants:
    post:
      operationId: grant
      summary: Give access by hand
      description: Needs the write scope.
      parameters:
        - name: Idempotency-Key
          in: header
          description: Repeating a request for the same account with the same value returns the first grant. It never expires.
          schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              description: Give `plan`, `features` or both, and exactly one of `for`, `until` and `forever`.
              additionalProperties: false
              required: [account, reason]
              properties:
                account: {$ref: "#/components/schemas/Account"}
                plan: {type: string}
                features: {$ref: "#/components/schemas/GrantFeatures"}
                quantity: {type: integer, minimum: 1, maximum: 1000000, description: "It counts as a quantity bought would, for the plan and for `features`. The default is one."}
                from: {type: string, description: "A time, or a date's start. `for` counts from it. The default is now."}
                for: {type: string, example: 30d}
                after_current: {type: boolean, description: Count `for` from the end of what is paid for.}
                until: {type: string, description: "A time, or a date, which counts in full."}
                forever: {type: boolean}
                reason: {$ref: "#/components/schemas/Text"}
                payment: {type: string, description: "An invoice, Checkout Session, PaymentIntent or charge, which Stripe must show as paid."}
                evidence: {$ref: "#/components/schemas/Text"}
                notified: {type: boolean, description: Records that the customer has been told.}
      responses:
        "201":
          description: The grant.
          content: {application/json: {schema: {$ref: "#/components/schemas/Grant"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409":
          description: "`idempotency_key_reused`: that key was used for a different request."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/grants/{id}/revoke:
    post:
      operationId: revoke
      summary: End a grant
      description: Needs the write scope. A grant that is already revoked is returned as it is, so a repeat is safe.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [reason]
              properties:
                reason: {$ref: "#/components/schemas/Text"}
      responses:
        "200":
          description: The grant.
          content: {application/json: {schema: {$ref: "#/components/schemas/Grant"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/credits:
    get:
      operationId: getCredits
      summary: An account's lots of one feature, and its spends
      description: Needs the billing scope. An unknown account has the free allowance.
      parameters:
        - {name: account, in: query, required: true, schema: {$ref: "#/components/schemas/Account"}}
        - {name: feature, in: query, required: true, schema: {type: string}}
        - {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
      responses:
        "200":
          description: The balance, and up to 50 spends and releases.
          content: {application/json: {schema: {$ref: "#/components/schemas/Credits"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/credits/spend:
    post:
      operationId: spend
      summary: Take credits
      description: Needs the write scope. It takes the whole amount or nothing, unless it is partial. After a 503 or no answer, repeat it with the same key.
      parameters:
        - &creditKey
          name: Idempotency-Key
          in: header
          required: true
          description: For 30 days, repeating a request that succeeded, for the same account and with the same value, returns the first answer.
          schema: {type: string, minLength: 1, maxLength: 255}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [account, feature, amount]
              properties:
                account: {$ref: "#/components/schemas/Account"}
                feature: {type: string}
                amount: {type: integer, minimum: 1, maximum: 9007199254740991}
                note: &creditNote {type: string, maxLength: 200, description: Shown in the history.}
                partial: &partial {type: boolean, description: "When the balance is short, take what there is, even nothing, instead of answering 402."}
      responses:
        "200":
          description: The credits were taken.
          content: {application/json: {schema: {$ref: "#/components/schemas/Spent"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "402":
          description: "`insufficient_credits`: nothing was taken, and the key is still unused."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409":
          description: "`idempotency_key_reused`: that key was used for a different request."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/credits/hold:
    post:
      operationId: hold
      summary: Set credits aside for a while
      description: Needs the write scope. A hold lowers the balance until it is settled. One that is not settled in time ends by the clock, and takes nothing.
      parameters:
        - *creditKey
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [account, feature, amount, for]
              properties:
                account: {$ref: "#/components/schemas/Account"}
                feature: {type: string}
                amount: {type: integer, minimum: 1, maximum: 9007199254740991}
                for: {type: string, description: "How long, from 1s to 1d: 90s, 15m, 2h."}
                ahead: {type: integer, minimum: 0, maximum: 9007199254740991, description: "Up to this much more is set aside, but no more than an eighth of the balance that the amount leaves."}
                note: *creditNote
                partial: *partial
      responses:
        "200":
          description: The credits are set aside.
          content: {application/json: {schema: {$ref: "#/components/schemas/Held"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "402":
          description: "`insufficient_credits`: nothing was set aside, and the key is still unused."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409":
          description: "`idempotency_key_reused`: that key was used for a different request."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422":
          description: "`over_limit`: the account has 1,000 holds open."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/credits/settle:
    post:
      operationId: settle
      summary: End a hold, and spend what was used
      description: Needs the write scope. An amount above the hold, or for a hold that has ended by the clock, takes what the balance allows.
      parameters:
        - *creditKey
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [account, hold, amount]
              properties:
                account: {$ref: "#/components/schemas/Account"}
                hold: {type: string}
                amount: {type: integer, minimum: 0, maximum: 9007199254740991}
      responses:
        "200":
          description: The hold is over. If nothing was taken there is no spend, and the id is the hold's.
          content: {application/json: {schema: {$ref: "#/components/schemas/Spent"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: "`not_found`: the account has no such hold. One is remembered for 30 days after it ends."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "409":
          description: "`already_settled`, under another key. Or `idempotency_key_reused`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/credits/release:
    post:
      operationId: release
      summary: Give back some or all of a spend
      description: Needs the write scope. The credits go back to the lots that they came from, even ones that have expired.
      parameters:
        - *creditKey
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [account, spend]
              properties:
                account: {$ref: "#/components/schemas/Account"}
                spend: {type: string}
                amount: {type: integer, minimum: 1, maximum: 9007199254740991, description: The default is all that the spend still holds.}
      responses:
        "200":
          description: The credits were given back.
          content:
            application/json:
              schema:
                type: object
                required: [balance]
                properties:
                  balance: {type: integer}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: "`not_found`: the account has no such spend."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "409":
          description: "`over_release`: the spend holds less than that. Or `idempotency_key_reused`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /webhooks/stripe:
    post:
      operationId: receiveEvent
      summary: Where Stripe posts its events
      security: []
      parameters:
        - {name: Stripe-Signature, in: header, required: true, schema: {type: string}}
      requestBody:
        required: true
        description: A snapshot or thin event of any API version, of at most 2 MiB.
        content: {application/json: {schema: {type: object, required: [id, type]}}}
      responses:
        "200":
          description: The event is recorded, and will be applied if it bears on access.
          content:
            application/json:
              schema:
                type: object
                required: [event, status]
                properties:
                  event: {type: string}
                  status: {type: string, enum: [queued, duplicate, ignored]}
        "400":
          description: "`bad_signature` or `bad_event`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}
components:
  securitySchemes:
    key: {type: http, scheme: bearer, description: A key from `paidup setup` or `paidup keys create`. A revoked key stops within a minute.}
  responses:
    Invalid:
      description: "`invalid_request`: the message names the cause."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unauthorized:
      description: "`unauthorized`: the key is missing, wrong or revoked."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Forbidden:
      description: "`forbidden`: the key's scope is too small. From sync, also `not_your_purchase`."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NotFound:
      description: "`not_found`: there is no such Stripe object, payment or grant."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    TooLarge:
      description: "`too_large`."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Refused:
      description: "`not_a_purchase`, `payment_not_paid` or `over_limit`: the request is well formed, and cannot be granted."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unavailable:
      description: "`unavailable`, `stripe_unavailable` or `not_set_up`. This says nothing about access."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Account: {type: string, minLength: 1, maxLength: 200, description: Your own id for a user or a team. Any text.}
    Text: {type: string, maxLength: 2000}
    End: {type: string, format: date-time, nullable: true, description: When it ends if nothing else happens. Null is never.}
    Error:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [code, message]
          properties:
            code:
              type: string
              enum: [invalid_request, unauthorized, forbidden, not_your_purchase, not_found, method_not_allowed, idempotency_key_reused, already_claimed, too_large,
                not_a_purchase, payment_not_paid, over_limit, unavailable, stripe_unavailable, not_set_up, insufficient_credits, over_release, already_settled, bad_signature, bad_event]
            message: {type: string}
    Entitlements:
      type: object
      required: [account, version, features, notices, changes_at]
      properties:
        account: {$ref: "#/components/schemas/Account"}
        version: {type: integer, description: "Grows when stored access or its notices change, and only then."}
        features:
          type: object
          description: By name. A feature that the account lacks is absent.
          additionalProperties: {$ref: "#/components/schemas/Feature"}
        notices: {type: array, items: {$ref: "#/components/schemas/Notice"}}
        changes_at: {type: string, format: date-time, nullable: true, description: "The first moment at which a feature or a limit changes if nothing else happens. Null is never. A refill is no change."}
    EntitlementsPage:
      type: object
      required: [entitlements, next]
      properties:
        entitlements: {type: array, items: {$ref: "#/components/schemas/Entitlements"}}
        next: {$ref: "#/components/schemas/Next"}
    Feature:
      type: object
      required: [until, sources]
      properties:
        limit: {type: integer, minimum: 1, description: Absent for a feature that has no limit.}
        balance: {type: integer, minimum: 1, description: "Set for credits, less what is held. With none left, the feature is absent."}
        unlimited: {type: boolean, description: "True for credits without limit, which have no balance."}
        text: {type: string, description: "Set for a text value. Among several, that of the plan written last."}
        refills_at: {type: string, format: date-time, description: "When the next lot of credits is due, if one is."}
        until: {$ref: "#/components/schemas/End"}
        changes_at: {type: string, format: date-time, description: "When its amount changes, if that is before `until`: a paid limit that falls back to the free one, say."}
        sources: {type: array, maxItems: 50, items: {type: string}, description: "Purchases, grants and `free`."}
        more_sources: {type: integer, description: How many sources are left out.}
    Spent:
      type: object
      required: [id, taken, balance]
      properties:
        id: {type: string, description: What a release names.}
        taken: {type: integer, description: What was spent.}
        balance: {type: integer, description: What was left just after it.}
        unlimited: &unlimited {type: boolean, description: "True while a plan gives the feature without limit. No lot is then drawn on, whatever the balance."}
    Held:
      type: object
      required: [id, taken, balance, expires_at]
      properties:
        id: {type: string, description: What settling names.}
        taken: {type: integer, description: What was set aside.}
        balance: {type: integer, description: What was left just after it.}
        expires_at: {type: string, format: date-time}
        unlimited: *unlimited
    Credits:
      type: object
      required: [feature, balance, held, owed, refills_at, lots, history, next]
      properties:
        feature: {type: string}
        balance: {type: integer, description: "What can be spent: what the usable lots hold, less what is held."}
        held: {type: integer, description: What open holds set aside.}
        owed: {type: integer, description: "What was spent and then credited, and is to come out of later lots."}
        unlimited: *unlimited
        refills_at: {type: string, format: date-time, nullable: true, description: "When the next lot is due, if one is."}
        lots: {type: array, items: {$ref: "#/components/schemas/Lot"}, description: "The usable ones in the order of spending, then recent ones that were spent from."}
        history: {type: array, items: {$ref: "#/components/schemas/CreditEntry"}, description: Newest first.}
        next: {type: string, nullable: true}
    Lot:
      type: object
      required: [source, state, credits, spent, left, arrived_at, ends_at]
      properties:
        source: {type: string, description: "A purchase, a grant or `free`."}
        state: {type: string, enum: [usable, expired, revoked, ended, suspended]}
        credits: {type: integer}
        spent: {type: integer}
        carried: {type: integer, description: The part of `spent` that repaid what the account owed.}
        left: {type: integer, description: Zero unless it is usable.}
        arrived_at: {type: string, format: date-time}
        ends_at: {type: string, format: date-time, nullable: true, description: "When it is expected to end, if its subscription renews as it is set to. Null is never."}
    CreditEntry:
      type: object
      required: [id, kind, at, amount, balance, lots]
      properties:
        id: {type: string}
        kind: {type: string, enum: [spend, release]}
        at: {type: string, format: date-time}
        amount: {type: integer}
        balance: {type: integer, description: What was left just after it.}
        note: {type: string}
        released: {type: integer, description: How much of a spend has been given back.}
        spend: {type: string, description: The spend that a release gives back.}
        lots:
          type: array
          items:
            type: object
            required: [source, arrived_at, amount]
            properties:
              source: {type: string}
              arrived_at: {type: string, format: date-time}
              amount: {type: integer}
    Notice:
      type: object
      required: [kind, source]
      properties:
        kind: {type: string, enum: [payment_failed, payment_pending, payment_required, dispute_open]}
        source: {type: string}
    Moment: {type: string, format: date-time, nullable: true}
    Next: {type: string, nullable: true, description: "The `cursor` of the next page, or null on the last."}
    State:
      type: string
      enum: [trialing, active, canceling, payment_pending, payment_failed, overdue, paused, ended, refunded, disputed, scheduled]
      description: What to tell the customer. It does not say whether there is access. `overdue` is for an emailed invoice, and `scheduled` for a grant that has yet to start.
    AccountOverview:
      type: object
      required: [account, entitlements, customers, purchases, grants]
      properties:
        account: {$ref: "#/components/schemas/Account"}
        entitlements: {$ref: "#/components/schemas/Entitlements"}
        customers: {type: array, items: {type: string}, description: "The purchases' Stripe customers, in their order."}
        purchases: {type: array, maxItems: 2000, items: {$ref: "#/components/schemas/Purchase"}, description: "Those that are not over come first, and then the newest."}
        grants: {type: array, maxItems: 2000, items: {$ref: "#/components/schemas/AccountGrant"}, description: In the same order.}
        more_purchases: {type: integer, description: How many are left out.}
        more_grants: {type: integer}
    Purchase:
      type: object
      required: [id, kind, customer, created, state, plans, renews_at, ends_at, trial_ends_at, access_until, has_access, gives, owed]
      description: "`renews_at`, `ends_at` and `trial_ends_at` are the dates to tell the customer, and null where there is none. While something is `owed`, `renews_at` holds only if that is paid. `access_until` has leeway and grace in it, and is null both for good and for no access."
      properties:
        id: {type: string}
        kind: {type: string, enum: [subscription, order]}
        customer: {type: string, nullable: true, description: Null for a guest.}
        created: {type: string, format: date-time}
        state: {$ref: "#/components/schemas/State"}
        plans: {type: array, items: {$ref: "#/components/schemas/PurchasedPlan"}, description: "What was bought, whether or not it gives access. A price that matches no plan is left out."}
        renews_at: {$ref: "#/components/schemas/Moment"}
        ends_at: {$ref: "#/components/schemas/Moment"}
        trial_ends_at: {$ref: "#/components/schemas/Moment"}
        access_until: {$ref: "#/components/schemas/Moment"}
        has_access: {type: boolean, description: Whether it gives a plan now.}
        gives: {type: array, items: {$ref: "#/components/schemas/GivenPlan"}, description: "What it gives now. It differs from `plans` while a change is unpaid."}
        owed: {$ref: "#/components/schemas/Owed"}
    GivenPlan:
      type: object
      description: "`until` has leeway and grace in it."
      required: [plan, quantity, until]
      properties:
        plan: {type: string}
        quantity: {type: integer}
        until: {$ref: "#/components/schemas/End"}
    Owed:
      type: object
      nullable: true
      description: The total of a purchase's payable invoices, or null if it has none.
      required: [amount, currency, payment]
      properties:
        amount: {type: integer, description: In the currency's smallest unit.}
        currency: {type: string}
        payment: {type: string, description: "The oldest of them, to offer as \"pay now\"."}
    PurchasedPlan:
      type: object
      required: [plan, price, quantity, interval, unit_amount, currency]
      properties:
        plan: {type: string}
        price: {type: string, nullable: true, description: Null for a plan named by `paidup_plan`.}
        quantity: {type: integer}
        interval: {type: string, nullable: true, description: "`day`, `week`, `month` or `year`. Null for a one-time price. It can also be null for a subscription that has not been read since an upgrade."}
        interval_count: {type: integer, description: Absent if it is one.}
        unit_amount: {type: integer, nullable: true, description: "The list price of one unit for one interval, before discounts and tax. Null for an order, and for a price that is tiered, metered or billed in another currency than its own."}
        currency: {type: string, nullable: true, description: "Null where `unit_amount` is."}
    GrantFeatures:
      type: object
      maxProperties: 50
      description: A grant's own features by name, in the catalogue's forms.
      additionalProperties:
        oneOf:
          - {type: boolean, description: "`true` is no limit. `false` is refused."}
          - {type: integer, minimum: 1}
          - {type: string, enum: [quantity]}
          - {type: object, required: [add], properties: {add: {type: integer, minimum: 1}}}
          - {type: object, required: [text], properties: {text: {type: string, minLength: 1, maxLength: 200}}}
          - type: object
            required: [credits]
            properties:
              credits: {oneOf: [{type: integer, minimum: 1}, {type: string, enum: [unlimited]}]}
              every: {type: string, enum: [day, week, month, year]}
              expires: {type: string, example: 60d}
    AccountGrant:
      type: object
      description: A grant without support's notes. A revoked one ends when it was revoked.
      required: [id, plan, quantity, state, from, until]
      properties:
        id: {type: string}
        plan: {type: string, nullable: true, description: Null for a grant of features alone.}
        features: {$ref: "#/components/schemas/GrantFeatures"}
        quantity: {type: integer}
        state: {$ref: "#/components/schemas/State"}
        from: {type: string, format: date-time}
        until: {$ref: "#/components/schemas/End"}
    PaymentPage:
      type: object
      required: [payments, next]
      properties:
        payments: {type: array, items: {$ref: "#/components/schemas/Payment"}}
        next: {$ref: "#/components/schemas/Next"}
    Payment:
      type: object
      description: Amounts are in the currency's smallest unit.
      required: [id, purchase, created, amount, currency, state, refunded, credit_notes, payable]
      properties:
        id: {type: string, description: "The invoice, or else the order."}
        purchase: {type: string, description: "For a subscription's invoice it is the subscription, even if the invoice has one-time lines."}
        created: {type: string, format: date-time}
        amount: {type: integer}
        currency: {type: string}
        state: {type: string, enum: [open, processing, needs_action, failed, paid, partly_refunded, refunded, disputed, void, written_off]}
        refunded: {type: integer, description: "How much has gone back, or is on its way."}
        credit_notes: {type: integer, description: "The total of the credit notes issued after it was paid, refunded or not."}
        payable: {type: boolean, description: "Whether to offer \"pay now\": its link leads to a page that takes the payment, and paying would give something. An unpaid invoice for time that is over, or of a subscription that was canceled on request, is not payable, though Stripe would still take the money."}
    AccountPage:
      type: object
      required: [accounts, next]
      properties:
        accounts: {type: array, items: {$ref: "#/components/schemas/AccountRow"}}
        next: {$ref: "#/components/schemas/Next"}
    AccountRow:
      type: object
      required: [account, plan, quantity, state, renews_at, ends_at, customer, source, kind, has_access]
      properties:
        account: {$ref: "#/components/schemas/Account"}
        plan: {type: string, nullable: true, description: "Null for a purchase that matches no plan, and for a grant of features alone."}
        quantity: {type: integer}
        state: {$ref: "#/components/schemas/State"}
        renews_at: {$ref: "#/components/schemas/Moment"}
        ends_at: {$ref: "#/components/schemas/Moment"}
        customer: {type: string, nullable: true}
        source: {type: string, description: The purchase or the grant.}
        kind: {type: string, enum: [subscription, order, grant]}
        has_access: {type: boolean, description: Whether that purchase or grant gives anything now.}
        unlinked: {type: boolean, description: "Set if the purchase is nobody's. `account` is then the Stripe id that it is held under."}
    Grant:
      type: object
      required: [id, account, plan, quantity, from, until, reason, operator, created]
      properties:
        id: {type: string}
        account: {$ref: "#/components/schemas/Account"}
        plan: {type: string, description: Empty for a grant of features alone.}
        features: {$ref: "#/components/schemas/GrantFeatures"}
        quantity: {type: integer}
        from: {type: string, format: date-time}
        warnings: {type: array, items: {type: string}, description: "For a person to read: the payment is cited by another grant, or is another account's. The grant is made all the same."}
        until: {$ref: "#/components/schemas/End"}
        reason: {type: string}
        payment: {type: string}
        payment_status: {type: string, description: What Stripe said of the payment when the grant was made.}
        evidence: {type: string}
        notified: {type: boolean}
        operator: {type: string}
        created: {type: string, format: date-time}
        request: {type: string, description: "A digest of the request, which tells a repeat from a reused idempotency key."}
        revoked: {type: string, format: date-time}
        revoked_by: {type: string}
        revoke_reason: {type: string}
    Notification:
      description: |
        Posted to NotifyUrl at least once, in no particular order, until it is answered with 2xx.
        It is signed as Standard Webhooks specifies, in `webhook-id`, `webhook-timestamp` and `webhook-signature`.
      oneOf:
        - $ref: "#/components/schemas/EntitlementsChanged"
        - $ref: "#/components/schemas/PaymentUnsuccessful"
        - $ref: "#/components/schemas/PaymentRefunded"
        - $ref: "#/components/schemas/DisputeChanged"
        - $ref: "#/components/schemas/PaymentSucceeded"
        - $ref: "#/components/schemas/SubscriptionEnding"
        - $ref: "#/components/schemas/CreditsExhausted"
    EntitlementsChanged:
      type: object
      required: &envelope [id, type, timestamp, data]
      properties:
        id: &id {type: string, description: The same in every delivery of one notification.}
        type: {type: string, enum: [entitlements.changed]}
        timestamp: &timestamp {type: string, format: date-time, description: When the change was recorded.}
        data:
          type: object
          required: [account, version, cause]
          properties:
            account: {$ref: "#/components/schemas/Account"}
            version: {type: integer, description: It does not move when the cause is `clock`.}
            cause: {type: string, enum: [event, reconcile, catalog, operator, success_page, clock]}
    CreditsExhausted:
      type: object
      description: A spend took the last of a feature's credits. It is sent only if the catalogue's `notify` lists it.
      required: *envelope
      properties:
        id: *id
        type: {type: string, enum: [credits.exhausted]}
        timestamp: *timestamp
        data:
          type: object
          required: [account, feature]
          properties:
            account: {$ref: "#/components/schemas/Account"}
            feature: {type: string}
    PaymentUnsuccessful:
      type: object
      required: *envelope
      properties:
        id: *id
        type: {type: string, enum: [payment.failed, payment.action_required]}
        timestamp: *timestamp
        data:
          type: object
          required: [account, purchase, payment, currency, attempt]
          properties:
            account: {$ref: "#/components/schemas/Account"}
            purchase: &purchase {type: string, description: "The subscription, or the Checkout Session of an order."}
            payment: &payment {type: string, description: "The invoice, or the Checkout Session of an order."}
            amount: &amount {type: integer, description: "The payment's, in the currency's smallest unit. Absent if zero."}
            currency: {type: string}
            attempt: {type: integer, minimum: 1}
    PaymentRefunded:
      type: object
      required: *envelope
      properties:
        id: *id
        type: {type: string, enum: [payment.refunded]}
        timestamp: *timestamp
        data:
          type: object
          required: [account, purchase, payment, amount, currency, refund]
          properties:
            account: {$ref: "#/components/schemas/Account"}
            purchase: *purchase
            payment: *payment
            amount: {type: integer, description: "The refund's, in the currency's smallest unit."}
            currency: {type: string}
            refund: {type: string}
    DisputeChanged:
      type: object
      required: *envelope
      properties:
        id: *id
        type: {type: string, enum: [dispute.opened, dispute.closed]}
        timestamp: *timestamp
        data:
          type: object
          required: [account, purchase, payment, currency, dispute, status]
          properties:
            account: {$ref: "#/components/schemas/Account"}
            purchase: *purchase
            payment: *payment
            amount: *amount
            currency: {type: string}
            dispute: {type: string}
            status: {type: string, description: "The dispute's status in Stripe, such as `needs_response`, `won` or `lost`."}
    PaymentSucceeded:
      type: object
      description: Sent only if the catalogue's `notify` lists it. An invoice for nothing, such as a trial's, is no payment.
      required: *envelope
      properties:
        id: *id
        type: {type: string, enum: [payment.succeeded]}
        timestamp: *timestamp
        data:
          type: object
          required: [account, purchase, payment, amount, currency]
          properties:
            account: {$ref: "#/components/schemas/Account"}
            purchase: *purchase
            payment: *payment
            amount: {type: integer, description: In the currency's smallest unit.}
            currency: {type: string}
    SubscriptionEnding:
      type: object
      description: Each is sent only if the catalogue's `notify` lists it. `trial.ending` comes three days ahead, or at once for a shorter trial.
      required: *envelope
      properties:
        id: *id
        type: {type: string, enum: [trial.ending, subscription.canceling]}
        timestamp: *timestamp
        data:
          type: object
          required: [account, purchase, ends_at]
          properties:
            account: {$ref: "#/components/schemas/Account"}
            purchase: {type: string, description: The subscription.}
            ends_at: {type: string, format: date-time, description: "When the trial, or the subscription, ends."}
