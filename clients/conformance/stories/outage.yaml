- story: the last answer serves for a day, and can only say yes
  steps:
    - &buy {sandbox: buy, with: {account: ann, plan: pro}, as: sub}
    - &paid {call: has, with: &export {account: ann, feature: export}, gives: true}
    - {network: {is: down}, wait: 11s, call: gate, with: *export, gives: 200}
    - {call: entitlements, with: &ann {account: ann}, gives: {stale: true, features: {export: {}, projects: {limit: 50}}}}
    - {call: has, with: {account: ann, feature: sso}, fails: &unanswered {kind: no_answer}}
    - {call: gate, with: {account: ann, feature: sso}, gives: 503}
    - {call: entitlements, with: &bob {account: bob}, fails: *unanswered}
    - {wait: 23h59m48s, call: has, with: *export, gives: true}
    - {wait: 1s, call: has, with: *export, fails: *unanswered}
    - {network: {is: ok}, wait: 1m, call: entitlements, with: *ann, gives: {stale: null, features: {export: {}}}}

- story: one setting turns stale answers off
  config: {stale_for: 0}
  steps:
    - *buy
    - *paid
    - {network: {is: down}, wait: 10s, call: has, with: *export, fails: *unanswered}

- story: errors and other servers' replies are never a lack of access
  steps:
    - *buy
    - *paid
    - {network: {status: 503, body: '{"error":{"code":"unavailable","message":"try again"}}'}, wait: 10s, call: has, with: *export, gives: true}
    - {call: entitlements, with: *bob, fails: {status: 503, code: unavailable, message: "paidup answered 503: try again"}}
    - {network: {status: 429, body: '{"message":"Too Many Requests"}'}, wait: 1m, call: has, with: *export, gives: true}
    - {call: entitlements, with: *bob, fails: {status: 429, code: null, message: Too Many Requests}}
    - {network: {status: 502, body: <html>}, wait: 1m, call: entitlements, with: *bob, fails: {status: 502, code: null}}
    - {network: {status: 200, body: <html>}, wait: 1m, call: has, with: *export, gives: true}
    - {call: entitlements, with: *bob, fails: &astray {kind: no_answer, message: check the URL}}
    - {network: {status: 200, body: "null"}, wait: 1m, call: entitlements, with: *bob, fails: *astray}
    - {network: {status: 200, body: '{"account":"bob"}'}, call: entitlements, with: *bob, fails: *astray}
    - {network: {status: 200, body: '{"account":"cy","features":{}}'}, call: entitlements, with: *bob, fails: *astray}

- story: a stale feature ends at its until, and a limit at changes_at
  steps:
    - {call: grant, with: {account: ann, features: {sso: true}, for: 1h, reason: a trial}}
    - {call: grant, with: {account: ann, features: {export: true, seats: 5}, for: 2h, reason: a trial}}
    - {call: entitlements, with: *ann, as: fresh}
    - {network: {is: down}, clock: $fresh.changes_at, wait: -1s, call: entitlements, with: *ann, gives: {stale: true, features: {sso: {}, seats: {limit: 5}}}}
    - {wait: 1s, call: entitlements, with: *ann, gives: {stale: true, features: {export: {}, sso: null, seats: null, projects: null}}}
    - {clock: $fresh.features.export.until, call: entitlements, with: *ann, fails: *unanswered}

- story: having no limit does not outlast the plan that gave it
  steps:
    - {call: grant, with: {account: ann, plan: max, for: 1h, reason: a trial}}
    - {call: entitlements, with: *ann, gives: {features: {projects: {limit: null, until: null}}}, as: fresh}
    - {network: {is: down}, clock: $fresh.changes_at, call: entitlements, with: *ann, fails: *unanswered}

- story: a stale text does not outlast the grant that gave it
  steps:
    - {call: grant, with: {account: ann, features: {support: {text: priority}}, for: 1h, reason: a trial}, as: first}
    - {call: grant, with: {account: ann, features: {support: {text: email}}, from: $first.until, forever: true, reason: a deal}}
    - {call: entitlements, with: *ann, gives: {changes_at: $first.until, features: {support: {text: priority, until: null}}}}
    - {network: {is: down}, clock: $first.until, wait: -1s, call: entitlements, with: *ann, gives: {stale: true, features: {support: {text: priority}}}}
    - {wait: 1s, call: has, with: {account: ann, feature: support}, fails: *unanswered}

- story: no stale answer serves after its account is forgotten
  steps:
    - *buy
    - *paid
    - {call: entitlements, with: *bob}
    - {call: forget, with: *ann}
    - {network: {is: down}, wait: 10s, call: has, with: *export, fails: *unanswered}
    - {call: entitlements, with: *bob, gives: {stale: true}}

- story: no stale answer serves after a 401 or a 403
  steps:
    - *buy
    - *paid
    - {network: {status: 401}, wait: 10s, call: has, with: *export, fails: {status: 401}}
    - {network: {is: down}, call: has, with: *export, fails: *unanswered}
    - {network: {is: ok}, call: has, with: *export, gives: true}
    - {network: {status: 403}, call: entitlements, with: *bob, fails: {status: 403}}
    - {network: {is: down}, call: has, with: *export, fails: *unanswered}

- story: the client's own writes do not cost a payer the stale answer
  steps:
    - *buy
    - *paid
    - {call: sync, with: {account: bob, checkout_session: $sub.checkout_session}, fails: {status: 403, code: not_your_purchase}}
    - {network: {is: down}, call: spend, with: {account: ann, feature: tokens, amount: 1, idempotency_key: job-1}, fails: *unanswered}
    - {call: link, with: {account: bob, stripe_id: $sub.purchase}, fails: *unanswered}
    - {call: entitlements, with: *ann, gives: {stale: true, features: {export: {}}}}

- story: by default a hung read is given up on, and the next calls are not sent
  config: {read_timeout: null}
  steps:
    - {network: {is: hung}, call: entitlements, with: *ann, fails: *unanswered, requests: 1}
    - {call: entitlements, with: *bob, fails: &open {kind: no_answer, message: was not asked}}
    - {call: spend, with: {account: ann, feature: tokens, amount: 1, idempotency_key: job-1}, fails: *open}
    - {call: account, with: *ann, fails: *open, requests: 0}

- story: five failures open the breaker, and a probe a second finds paidup back
  steps:
    - *buy
    - *paid
    - {network: {status: 503}, wait: 10s, call: has, with: *export, gives: true}
    - *paid
    - *paid
    - *paid
    - {call: has, with: *export, gives: true, requests: 6}
    - {call: has, with: *export, gives: true, requests: 0}
    - {network: {is: hung}, wait: 1s, call: has, with: *export, gives: true, requests: 1}
    - {call: entitlements, with: *bob, fails: *open, requests: 0}
    - {network: {is: ok}, call: entitlements, with: *bob, gives: {stale: null}, eventually: true, requests: 1}

- story: trouble at Stripe does not open the breaker
  steps:
    - network: {status: 503, body: '{"error":{"code":"stripe_unavailable","message":"try again"}}'}
    - {call: sync, with: {account: ann, checkout_session: cs_1}, times: 6, fails: {code: stripe_unavailable}}
    - {network: {is: ok}, call: has, with: *export, gives: false}
