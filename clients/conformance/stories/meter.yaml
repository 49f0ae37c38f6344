# A pack has 1,000 tokens. Meters share nothing, so two in one process stand for two processes.
# An interval of an hour is a timer that never runs.
- story: a meter takes from a block, and settles when it is closed
  steps:
    - &pack {sandbox: buy, with: {account: ann, plan: pack}, as: pack}
    - {call: meter, with: {meter: a, account: ann, feature: tokens, interval: 3600, note: chat}}
    - {call: take, with: {meter: a, amount: 0}, requests: 0}
    - {call: take, with: &five {meter: a, amount: 5}, requests: 1}
    - {call: take, with: *five, times: 7, requests: 0}
    - {get: &credits "/v1/credits?account=ann&feature=tokens", gives: {balance: 915, held: 85}}
    - {call: close, with: &a {meter: a}, requests: 1}
    - {get: *credits, gives: {balance: 960, held: 0, history: [{amount: 40, note: chat}]}}
    - {call: close, with: *a}
    - {call: take, with: *five, fails: {kind: misuse, message: closed}, requests: 0}

- story: a meter settles on its timer, and holds nothing once it is idle
  steps:
    - *pack
    - {call: meter, with: {meter: a, account: ann, feature: tokens, interval: 0.05}}
    - {call: take, with: *five, times: 3}
    - {get: *credits, gives: {balance: 985, held: 0}, eventually: true}
    - {call: take, with: *five}
    - {get: *credits, gives: {balance: 980, held: 0}, eventually: true}

- story: the next block is held before this one runs out
  steps:
    - *pack
    - &meter {call: meter, with: {meter: a, account: ann, feature: tokens, interval: 3600}}
    - {call: take, with: *five, requests: 1}
    - {network: {is: hung}, call: take, with: *five, times: 16, requests: 1}
    - {network: {is: ok}, requests: 1}
    - {call: close, with: *a}
    - {get: *credits, gives: {balance: 915, held: 0}}

- story: a meter takes the last credit and no more, and then refuses without asking
  steps:
    - *pack
    - *meter
    - {call: pump, with: {meter: a, amount: 70, seconds: 600}, gives: 14}
    - {call: take, with: {meter: a, amount: 20}}
    - {call: take, with: *five, fails: &empty {status: 402, code: insufficient_credits}}
    - {get: *credits, gives: {balance: 0, held: 0, owed: 0}, eventually: true}
    - {network: {is: down}, call: take, with: *five, times: 20, fails: *empty}
    - *pack
    - {network: {is: ok}, wait: 1s, call: take, with: *five}

- story: a meter that sits on a block leaves the others seven eighths
  steps:
    - *pack
    - *meter
    - &other {call: meter, with: {meter: b, account: ann, feature: tokens, interval: 3600}}
    - {call: take, with: {meter: a, amount: 200}}
    - {call: take, with: {meter: b, amount: 700}}
    - {call: take, with: {meter: b, amount: 1}, fails: *empty}
    - {call: take, with: {meter: a, amount: 100}}
    - {call: close, with: *a}
    - {call: close, with: &b {meter: b}}
    - {get: *credits, gives: {balance: 0, held: 0, owed: 0}}

- story: takes that race in two meters are each charged once
  steps:
    - *pack
    - *meter
    - *other
    - {call: take, with: {meter: a, amount: 7}, times: 40, begin: a}
    - {call: take, with: {meter: b, amount: 9}, times: 40}
    - {await: a}
    - {call: close, with: *a}
    - {call: close, with: *b}
    - {get: *credits, gives: {balance: 360, held: 0}}

- story: a process that is killed costs the customer nothing
  steps:
    - *pack
    - *meter
    - {call: take, with: *five}
    - {sandbox: advance, with: {by: 5h}}
    - {get: *credits, gives: {balance: 1000, held: 0}}

- story: a meter that was frozen does not use its old block, and settles it late
  steps:
    - *pack
    - *meter
    - {call: take, with: *five, requests: 1}
    - {sandbox: advance, with: {by: 5h}}
    - {wait: 5h, call: take, with: *five, requests: 2}
    - {call: close, with: *a}
    - {get: *credits, gives: {balance: 990, held: 0}}

- story: in an outage a meter uses up its block, and loses nothing
  steps:
    - *pack
    - *meter
    - {call: take, with: *five}
    - {network: {is: down}, call: take, with: {meter: a, amount: 80}}
    - {call: take, with: *five, fails: {kind: no_answer}}
    - {call: close, with: *a, fails: {kind: no_answer}}
    - {network: {is: lossy}, call: close, with: *a, fails: {kind: no_answer}}
    - {network: {is: ok}, call: close, with: *a}
    - {get: *credits, gives: {balance: 915, held: 0, history: [{amount: 85}]}}

- story: a meter does not wait for a hung paidup
  config: {read_timeout: 0.05}
  steps:
    - *pack
    - *meter
    - {network: {is: hung}, call: take, with: *five, fails: {kind: no_answer, message: in time}, requests: 1}
    - {network: {is: ok}, call: take, with: *five, eventually: true}
    - {network: {is: hung}, call: close, with: *a, fails: {kind: no_answer, message: in time}}
    - {network: {is: ok}, call: close, with: *a, eventually: true}
    - {get: *credits, gives: {balance: 995, held: 0}}

- story: a refund stops a meter at its next block
  steps:
    - *pack
    - *meter
    - {call: take, with: *five}
    - {sandbox: refund, with: {purchase: $pack.purchase}}
    - {call: take, with: {meter: a, amount: 81}, fails: *empty}
    - {call: take, with: {meter: a, amount: 1}, fails: *empty}
    - {call: close, with: *a}

- story: a meter says what is wrong
  steps:
    - {call: meter, with: {meter: a, account: ann, feature: tokens, interval: 3601}, fails: {kind: misuse, message: at most an hour}}
    - {call: meter, with: {meter: a, account: "", feature: tokens}, fails: {kind: misuse, message: account}}
    - {call: meter, with: {meter: a, account: ann, feature: export}}
    - {call: take, with: {meter: a, amount: -1}, fails: {kind: misuse, message: whole number}}
    - {call: take, with: *five, fails: {status: 400, code: invalid_request, message: export}}

- story: unlimited credits pass the gate, and a meter records them without running out
  steps:
    - *pack
    - {call: grant, with: {account: ann, plan: endless, for: 2h, reason: a trial}}
    - {call: gate, with: &tokens {account: ann, feature: tokens}, gives: 200}
    - {call: entitlements, with: {account: ann}, gives: {features: {tokens: {unlimited: true, balance: null}}}, as: fresh, requests: 2}
    - *meter
    - {call: take, with: *five}
    - {call: take, with: {meter: a, amount: 1000000}, times: 3, requests: 1}
    - {call: close, with: *a}
    - {get: *credits, gives: {unlimited: true, lots: [{left: 1000}], history: [{amount: 3000005}]}}
    - {network: {is: down}, clock: $fresh.changes_at, wait: -1h, call: has, with: *tokens, gives: true}
    - {wait: 1h, call: entitlements, with: {account: ann}, fails: {kind: no_answer}}
