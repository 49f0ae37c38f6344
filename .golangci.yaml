version: "2"
run:
  build-tags: [freeze, moto, browser, deployed, contract, examples, clients, migrating, mutants]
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
    # The layers of docs/architecture.md, from the rules up. A new folder under internal/ is a use case unless it is named here.
    depguard:
      rules:
        rules-are-pure:
          list-mode: strict
          files: ["**/internal/entitlement/**", "!$test"]
          allow: [cmp, crypto/sha256, encoding/hex, encoding/json, errors, fmt, maps, math/bits, reflect, slices, strings, time, unicode]
        records:
          list-mode: strict
          files: ["**/internal/{record,billing,text,ops,input}/**", "!$test"]
          allow:
            - $gostd
            - github.com/paidup-dev/paidup/internal/billing
            - github.com/paidup-dev/paidup/internal/entitlement
            - github.com/paidup-dev/paidup/internal/text
        migrations-use-no-type-of-today:
          list-mode: strict
          files: ["**/internal/migrate/*.go", "!$test"]
          allow: [$gostd]
        catalogue:
          list-mode: strict
          files: ["**/internal/catalog/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/goccy/go-yaml
            - golang.org/x/text
            - github.com/paidup-dev/paidup/internal/billing
            - github.com/paidup-dev/paidup/internal/entitlement
            - github.com/paidup-dev/paidup/internal/text
        write-path:
          list-mode: strict
          files: ["**/internal/engine/**", "!$test"]
          allow:
            - $gostd
            - golang.org/x/sync
            - github.com/paidup-dev/paidup/internal/billing
            - github.com/paidup-dev/paidup/internal/engine
            - github.com/paidup-dev/paidup/internal/entitlement
            - github.com/paidup-dev/paidup/internal/record
            - github.com/paidup-dev/paidup/internal/text
        use-cases:
          list-mode: strict
          files:
            - "**/internal/**"
            - "!**/internal/{aws,stripeapi,web,app,cli,sandbox,test}/**"
            - "!**/internal/catalog/*.go"
            - "!$test"
          allow: &use-case-imports
            - $gostd
            - al.essio.dev/pkg/shellescape
            - github.com/standard-webhooks/standard-webhooks
            - golang.org/x/sync
            - golang.org/x/text
            - github.com/paidup-dev/paidup/internal/
          deny: &above-use-cases
            - &adapters {pkg: github.com/paidup-dev/paidup/internal/aws, desc: take an interface and let app pass the adapter in}
            - &stripe {pkg: github.com/paidup-dev/paidup/internal/stripeapi, desc: take an interface and let app pass the adapter in}
            - &handlers {pkg: github.com/paidup-dev/paidup/internal/web, desc: handlers call down and are never called}
            - {pkg: github.com/paidup-dev/paidup/internal/app, desc: take what is needed as an argument}
            - &command {pkg: github.com/paidup-dev/paidup/internal/cli, desc: only cmd/paidup imports the command}
            - &sandbox {pkg: github.com/paidup-dev/paidup/internal/sandbox, desc: the sandbox is never linked into a function}
            - &tests {pkg: github.com/paidup-dev/paidup/internal/test, desc: test rigs never ship}
        views:
          list-mode: strict
          files: ["**/internal/view/**", "!$test"]
          allow:
            - github.com/paidup-dev/paidup/internal/billing
            - github.com/paidup-dev/paidup/internal/catalog$
            - github.com/paidup-dev/paidup/internal/entitlement
            - github.com/paidup-dev/paidup/internal/record
        use-cases-stand-side-by-side:
          files: ["**/internal/{account,catalog,credit,inbox,lookup,migrate,notify,reconcile}/**", "**/internal/web/apikey/**", "!$test"]
          deny:
            - {pkg: github.com/paidup-dev/paidup/internal/support, desc: move what is shared down to input or lookup or engine}
            - {pkg: github.com/paidup-dev/paidup/internal/account, desc: move what is shared down to input or lookup or engine}
            - {pkg: github.com/paidup-dev/paidup/internal/reconcile, desc: move what is shared down to input or lookup or engine}
        api-keys-are-a-use-case:
          list-mode: strict
          files: ["**/internal/web/apikey/**", "!$test"]
          allow: *use-case-imports
          deny: *above-use-cases
        adapters:
          files: ["**/internal/{aws,stripeapi}/**", "!$test"]
          deny:
            - &wiring {pkg: github.com/paidup-dev/paidup/internal/app$, desc: wiring imports adapters and handlers and not the reverse}
            - *handlers
            - *command
            - *sandbox
            - *tests
        handlers:
          files: ["**/internal/web/**", "!$test"]
          deny:
            - {pkg: github.com/aws, desc: only adapters talk to AWS}
            - *adapters
            - *stripe
            - *wiring
            - *command
            - *sandbox
            - *tests
        wiring:
          files: ["**/internal/app/**", "**/functions/**", "!$test"]
          deny: [*command, *sandbox, *tests]
        settings:
          files: ["**/internal/app/config/**", "!$test"]
          deny:
            - {pkg: github.com/paidup-dev/paidup, desc: adapters and handlers import the settings so the settings import nothing}
        receiver-starts-quickly:
          files: ["**/functions/receiver/**", "!$test"]
          deny:
            - {pkg: github.com/paidup-dev/paidup/internal/app$, desc: the receiver is wired by itself}
            - {pkg: github.com/paidup-dev/paidup/internal/aws/params, desc: the receiver signs its one SSM call itself}
            - {pkg: github.com/aws/aws-sdk-go-v2/service/ssm, desc: the receiver signs its one SSM call itself}
        sandbox:
          files: ["**/internal/sandbox/**", "!$test"]
          deny: [*command, *tests]
        command:
          files: ["**/internal/cli/**", "**/cmd/paidup/**", "!$test"]
          deny: [*tests]
        stand-in-shares-no-rules:
          list-mode: strict
          files: ["**/internal/sandbox/stripefake/**", "!$test"]
          allow: [$gostd, github.com/paidup-dev/paidup/internal/sandbox/stripefake]
        public-client:
          list-mode: strict
          files: ["**/client/**", "!$test"]
          allow: [$gostd, github.com/standard-webhooks/standard-webhooks, golang.org/x/sync, github.com/paidup-dev/paidup/client]
        one-door-to-stripe:
          files: ["!**/internal/stripeapi/**"]
          deny:
            - {pkg: github.com/stripe/stripe-go, desc: only stripeapi talks to Stripe}
        one-emulator:
          files: ["!**/internal/sandbox/local/**"]
          deny:
            - {pkg: github.com/sivchari/kumo, desc: only local mode embeds the emulator}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
