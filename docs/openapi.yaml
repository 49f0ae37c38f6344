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
                required: [status, entitlements]
                properties:
                  status:
                    type: string
                    enum: [active, pending, failed]
                    description: "`pending` is a payment that has not finished. `failed` is also a purchase that gives access no longer."
                  entitlements: {$ref: "#/components/schemas/Entitlements"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/links:
    post:
      operationId: link
      summary: Give a Stripe customer, or one purchase, to an account
      description: Needs the write scope. It checks no ownership, so the Stripe id must not come from the browser.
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
                required: [account, stripe_id, entitlements]
                properties:
                  account: {$ref: "#/components/schemas/Account"}
                  stripe_id: {type: string}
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
          description: Repeating a request with the same value, from an API key of the same name, returns the first grant. It never expires.
          schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              description: Give exactly one of `for`, `until` and `forever`.
              additionalProperties: false
              required: [account, plan, reason]
              properties:
                account: {$ref: "#/components/schemas/Account"}
                plan: {type: string}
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
      description: "`not_found`: there is no such Stripe object or grant."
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
              enum: [invalid_request, unauthorized, forbidden, not_your_purchase, not_found, method_not_allowed, idempotency_key_reused, too_large,
                not_a_purchase, payment_not_paid, over_limit, unavailable, stripe_unavailable, not_set_up, bad_signature, bad_event]
            message: {type: string}
    Entitlements:
      type: object
      required: [account, version, features, notices]
      properties:
        account: {$ref: "#/components/schemas/Account"}
        version: {type: integer, description: "Grows when stored access or its notices change, and only then."}
        features:
          type: object
          description: By name. A feature that the account lacks is absent.
          additionalProperties: {$ref: "#/components/schemas/Feature"}
        notices: {type: array, items: {$ref: "#/components/schemas/Notice"}}
    Feature:
      type: object
      required: [until, sources]
      properties:
        limit: {type: integer, minimum: 1, description: Absent for a feature that has no limit.}
        until: {$ref: "#/components/schemas/End"}
        sources: {type: array, maxItems: 50, items: {type: string}, description: "Purchases, grants and `free`."}
        more_sources: {type: integer, description: How many sources are left out.}
    Notice:
      type: object
      required: [kind, source]
      properties:
        kind: {type: string, enum: [payment_failed, payment_pending, payment_required, dispute_open]}
        source: {type: string}
    Grant:
      type: object
      required: [id, account, plan, until, reason, operator, created]
      properties:
        id: {type: string}
        account: {$ref: "#/components/schemas/Account"}
        plan: {type: string}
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
