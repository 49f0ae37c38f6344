# Each story reads before it writes, so that a write that left the cache alone would show.
- story: sync gives access before the webhook
  steps:
    - {sandbox: webhooks, with: {mode: drop}}
    - &buy {sandbox: buy, with: {account: ann, plan: pro}, as: sub}
    - &lacks {call: has, with: &export {account: ann, feature: export}, gives: false}
    - {call: sync, with: {account: ann, checkout_session: $sub.checkout_session}, gives: {status: active, reason: has_access}}
    - &has {call: has, with: *export, gives: true}

- story: a purchase made before signing up is claimed once
  steps:
    - {sandbox: buy, with: {email: ann@example.com, plan: pro}, as: sub}
    - *lacks
    - {call: claim, with: {account: ann, email: Ann@example.com}, gives: {claimed: [$sub.purchase]}}
    - *has
    - {call: claim, with: {account: bob, checkout_session: $sub.checkout_session}, fails: {status: 409, code: already_claimed}}

- story: a link shows for the account that gains, and the one that loses keeps no stale answer
  steps:
    - *buy
    - *has
    - {call: has, with: &bob {account: bob, feature: export}, gives: false}
    - {call: link, with: {account: bob, stripe_id: $sub.purchase}, gives: {taken_from: [ann]}}
    - {call: has, with: *bob, gives: true}
    - {network: {is: down}, call: has, with: *export, fails: {kind: no_answer}}

- story: a grant is made once for its key, and can be revoked
  steps:
    - {call: has, with: &zoe {account: &odd "zoë & co+1/#?%🙂", feature: export}, gives: false}
    - {call: grant, with: &grant {account: *odd, plan: pro, for: 36h, reason: outage, idempotency_key: ticket-1}, as: first}
    - {call: grant, with: *grant, gives: {id: $first.id, account: *odd}}
    - {call: has, with: *zoe, gives: true}
    - {call: revoke, with: {grant: $first.id, reason: a mistake}}
    - {network: {is: down}, call: has, with: *zoe, fails: {kind: no_answer}}
    - {network: {is: ok}, call: has, with: *zoe, gives: false}
    - {call: revoke, with: {grant: "gr_a?b", reason: a mistake}, fails: {status: 404, code: not_found}}
    - {call: revoke, with: {grant: "", reason: a mistake}, fails: {kind: misuse, message: id}}

- story: a billing page
  steps:
    - *buy
    - {sandbox: pay, with: {purchase: $sub.purchase, pay: decline}}
    - {sandbox: advance, with: {by: 1mo}}
    - {call: account, with: &ann {account: ann}, gives: {purchases: [{id: $sub.purchase, state: payment_failed, plans: [{plan: pro}]}]}}
    - {call: payments, with: *ann, gives: {payments: [{state: failed, payable: true}, {state: paid}], next: null}, as: page}
    - {call: payments, with: {account: ann, cursor: "?"}, fails: {status: 400, message: cursor must be}}
    - {call: payment_url, with: {account: ann, payment: $page.payments.0.id}}
    - {call: payment_url, with: {account: bob, payment: $page.payments.0.id}, fails: {status: 404, code: not_found}}

- story: the lists of accounts
  steps:
    - *buy
    - {call: all_entitlements, gives: [{account: ann, features: {export: {}}}]}
    - {sandbox: buy, with: {account: bob, plan: max}}
    - {call: accounts, with: {plan: pro}, gives: [{account: ann, source: $sub.purchase, has_access: true}]}

- story: spends and releases show at once, and in the history
  steps:
    - &pack {sandbox: buy, with: {account: ann, plan: pack}}
    - {call: entitlements, with: *ann, gives: {features: {tokens: {balance: 1000}}}}
    - {call: spend, with: &job {account: ann, feature: tokens, amount: 30, note: a job, idempotency_key: job-1}, gives: {taken: 30, balance: 970}, as: spend}
    - {call: spend, with: *job, gives: {id: $spend.id, balance: 970}}
    - {call: entitlements, with: *ann, gives: {features: {tokens: {balance: 970}}}}
    - {call: release, with: {account: ann, spend: $spend.id, amount: 10, idempotency_key: job-1-unused}, gives: {balance: 980}}
    - {call: entitlements, with: *ann, gives: {features: {tokens: {balance: 980}}}}
    - {call: credits, with: &tokens {account: ann, feature: tokens}, gives: {lots: [{left: 980}], history: [{amount: 10}, {amount: 30, note: a job}]}}
    - {call: spend, with: {account: ann, feature: tokens, amount: 981, idempotency_key: job-2}, fails: {status: 402, code: insufficient_credits}}
    - {call: spend, with: {account: ann, feature: tokens, amount: 981, partial: true, idempotency_key: job-2}, gives: {taken: 980, balance: 0}}

- story: a spend whose reply is lost leaves no old balance, and takes its credits once
  steps:
    - *pack
    - {call: entitlements, with: *ann}
    - {network: {is: lossy}, call: spend, with: *job, fails: {kind: no_answer}}
    - {network: {is: ok}, call: entitlements, with: *ann, gives: {features: {tokens: {balance: 970}}}}
    - {call: spend, with: *job, gives: {balance: 970}}

- story: a hold is settled for what the work cost
  steps:
    - *pack
    - {call: hold, with: {account: ann, feature: tokens, amount: 300, for: 10m, idempotency_key: job-1}, gives: {taken: 300, balance: 700}, as: hold}
    - {call: credits, with: *tokens, gives: {balance: 700, held: 300, owed: 0}}
    - {call: entitlements, with: *ann, gives: {features: {tokens: {balance: 700}}}}
    - {call: settle, with: {account: ann, hold: $hold.id, amount: 120, idempotency_key: job-1-done}, gives: {taken: 120, balance: 880}}
    - {call: entitlements, with: *ann, gives: {features: {tokens: {balance: 880}}}}

- story: a bad setting is refused with its cause
  steps:
    - {call: configure, with: {api_key: key}, fails: {kind: misuse, message: the URL is not set}}
    - {call: configure, with: {url: "localhost:8080", api_key: key}, fails: {kind: misuse, message: "must start with https://"}}
    - {call: configure, with: {url: "ftp://127.0.0.1", api_key: key}, fails: {kind: misuse, message: "must start with https://"}}
    - {call: configure, with: {url: "http://", api_key: key}, fails: {kind: misuse, message: "must start with https://"}}
    - {call: configure, with: {url: "http://127.0.0.1"}, fails: {kind: misuse, message: the API key is not set}}
    - {call: configure, with: {url: "http://127.0.0.1", api_key: " \n"}, fails: {kind: misuse, message: the API key is not set}}

- story: only what paidup signed just now is a notification
  steps:
    - {sign: {age: 0s}, with: {body: &body '{"type":"payment.failed","data":{"account":"zoë","attempt":2}}'}, as: signed}
    - {call: notify, with: {secret: $secret, body: *body, headers: $signed}, gives: {type: payment.failed, data: {account: zoë, attempt: 2}}}
    - {call: notify, with: {secret: $secret, body: '{"data":{"account":"bob"}}', headers: $signed}, fails: &unverified {kind: unverified}}
    - {call: notify, with: {secret: whsec_YW5vdGhlciBzZWNyZXQgb2YgMjQgYnl0ZXM=, body: *body, headers: $signed}, fails: *unverified}
    - {call: notify, with: {secret: $secret, body: *body, headers: {}}, fails: *unverified}
    - {call: notify, with: {secret: "", body: *body, headers: $signed}, fails: &secret {kind: misuse, message: must be whsec_}}
    - {call: notify, with: {secret: whsec_not base64, body: *body, headers: $signed}, fails: *secret}
    - {sign: {age: 6m}, with: {body: *body}, as: old}
    - {call: notify, with: {secret: $secret, body: *body, headers: $old}, fails: *unverified}
    - {sign: {age: -10m}, with: {body: *body}, as: early}
    - {call: notify, with: {secret: $secret, body: *body, headers: $early}, fails: *unverified}
