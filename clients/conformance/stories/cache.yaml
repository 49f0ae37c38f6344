- story: an answer is reused for ten seconds
  steps:
    - {call: has, with: &export {account: ann, feature: export}, gives: false, requests: 1}
    - &buy {sandbox: buy, with: {account: ann, plan: pro}, as: sub}
    - {wait: 9999ms, call: has, with: *export, gives: false, requests: 0}
    - {wait: 1ms, call: has, with: *export, gives: true, requests: 1}
    - call: entitlements
      with: &ann {account: ann}
      gives: {account: ann, version: 1, stale: null, features: {export: {sources: [$sub.purchase]}, projects: {limit: 50, until: null}}}
      requests: 0

- story: with the cache off every check asks
  config: {cache_ttl: 0}
  steps:
    - {call: has, with: *export, gives: false}
    - *buy
    - {call: has, with: *export, gives: true, requests: 2}

- story: in the sandbox every check asks, and an answer still outlives an outage
  in_sandbox: true
  steps:
    - {call: has, with: *export, gives: false}
    - *buy
    - {call: has, with: *export, gives: true, requests: 2}
    - {network: {is: down}, call: has, with: *export, gives: true}

- story: an answer is not reused past a change, even of a limit alone
  config: {cache_ttl: 99999999}
  steps:
    - {sandbox: buy, with: {account: ann, plan: max}}
    - {call: entitlements, with: *ann, gives: {features: {projects: {limit: null, until: null}}}, as: paid, requests: 1}
    - {clock: $paid.changes_at, wait: -1ms, call: entitlements, with: *ann, requests: 0}
    - {wait: 1ms, call: entitlements, with: *ann, requests: 1}

- story: an answer is not reused past a refill
  config: {cache_ttl: 99999999}
  steps:
    - {call: grant, with: {account: ann, features: {tokens: {credits: 5, every: day}}, forever: true, reason: a friend}}
    - {call: entitlements, with: *ann, gives: {changes_at: null, features: {tokens: {balance: 5}}}, as: full, requests: 2}
    - {clock: $full.features.tokens.refills_at, wait: -1ms, call: entitlements, with: *ann, requests: 0}
    - {wait: 1ms, call: entitlements, with: *ann, requests: 1}

- story: sixty checks at once share one request
  steps:
    - *buy
    - {network: {is: hung}, call: has, with: *export, times: 60, begin: checks, requests: 1}
    - {network: {is: ok}, await: checks, gives: true, requests: 0}

- story: forgetting beats an answer that is on its way, and only that account's
  steps:
    - {network: {is: hung}, call: has, with: *export, begin: ann}
    - {call: has, with: &bob {account: bob, feature: export}, begin: bob, requests: 2}
    - *buy
    - {call: forget, with: *ann}
    - {network: {is: ok}, await: ann, gives: false}
    - {await: bob, gives: false}
    - {call: has, with: *bob, gives: false, requests: 0}
    - {call: has, with: *export, gives: true, requests: 1}

- story: a check after forgetting does not share the request from before
  steps:
    - {network: {is: hung}, call: has, with: *export, begin: before, requests: 1}
    - *buy
    - {call: forget, with: *ann}
    - {call: has, with: *export, begin: after, requests: 1}
    - {network: {is: ok}, await: after, gives: true}
    - {await: before, gives: false}
    - {call: has, with: *export, gives: true, requests: 0}

- story: a full cache drops its oldest answer
  config: {cache_size: 2}
  steps:
    - {call: has, with: *export}
    - {wait: 1s, call: has, with: *bob}
    - {wait: 9s, call: has, with: *export}
    - {call: has, with: {account: cy, feature: export}, requests: 4}
    - {call: has, with: *export, requests: 0}
    - {call: has, with: *bob, requests: 1}

- story: a refund reaches the gate with its notification
  steps:
    - *buy
    - {deliver: true, call: gate, with: *export, gives: 200}
    - {sandbox: refund, with: {purchase: $sub.purchase}}
    - {call: gate, with: *export, gives: 200}
    - {deliver: true, call: gate, with: *export, gives: 403}
    - {call: gate, with: {account: "", feature: export}, gives: 401}
