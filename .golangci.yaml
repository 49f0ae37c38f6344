version: "2"
run:
  build-tags: [release, moto, browser, deployed, contract, examples, mutants]
linters:
  enable: [bodyclose, depguard, errorlint, exhaustive, gocritic, misspell, nilerr, noctx, nolintlint, revive, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports run one way: rules, records, use cases, adapters and handlers, wiring.
    depguard:
      rules:
        rules-are-pure:
          list-mode: strict
          files: ["**/internal/entitlement/*.go", "!$test"]
          allow: [cmp, encoding/json, errors, fmt, maps, reflect, slices, strings, time, unicode/utf8]
        records:
          list-mode: strict
          files: ["**/internal/{record,billing,text/prose}/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/paidup-dev/paidup/internal/entitlement
            - github.com/paidup-dev/paidup/internal/billing
        use-cases:
          list-mode: strict
          files: ["**/internal/{web/apikey,inbox/ledger,inbox/processor,notify,engine,reconcile,catalog/rollout,support}/*.go", "!$test"]
          allow:
            - $gostd
            - golang.org/x/sync
            - github.com/standard-webhooks/standard-webhooks
            - github.com/paidup-dev/paidup/internal/billing
            - github.com/paidup-dev/paidup/internal/catalog
            - github.com/paidup-dev/paidup/internal/entitlement
            - github.com/paidup-dev/paidup/internal/inbox/ledger
            - github.com/paidup-dev/paidup/internal/ops/metric
            - github.com/paidup-dev/paidup/internal/notify
            - github.com/paidup-dev/paidup/internal/engine
            - github.com/paidup-dev/paidup/internal/text/prose
            - github.com/paidup-dev/paidup/internal/record
            - github.com/paidup-dev/paidup/internal/catalog/rollout
            - github.com/paidup-dev/paidup/internal/ops/secret
            - github.com/paidup-dev/paidup/internal/text/when
        adapters-and-handlers:
          files: ["**/internal/{web/*,aws/*,ops/secret,stripeapi}/*.go", "!$test"]
          deny:
            - {pkg: github.com/paidup-dev/paidup/internal/app$, desc: wiring imports adapters and not the reverse}
            - {pkg: github.com/paidup-dev/paidup/internal/cli, desc: wiring imports adapters and not the reverse}
            - {pkg: github.com/paidup-dev/paidup/internal/sandbox/local, desc: wiring imports adapters and not the reverse}
        standalone:
          list-mode: strict
          files: ["**/internal/sandbox/stripefake/*.go", "!$test"]
          allow: [$gostd]
        public-client:
          list-mode: strict
          files: ["**/client/*.go", "!$test"]
          allow: [$gostd, github.com/standard-webhooks/standard-webhooks, golang.org/x/sync]
        one-door-to-stripe:
          files: ["!**/internal/stripeapi/*.go"]
          deny:
            - {pkg: github.com/stripe/stripe-go, desc: only stripeapi talks to Stripe}
        one-emulator:
          files: ["!**/internal/sandbox/local/*.go"]
          deny:
            - {pkg: github.com/sivchari/kumo, desc: only local mode embeds the emulator}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
