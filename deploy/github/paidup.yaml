# Copy to .github/workflows/ in your own copy of paidup, with your catalog.yaml at its root. docs/ci.md has the steps.
name: paidup

on:
  push:
    branches: [main]
  pull_request:
    paths: [catalog.yaml]

permissions:
  contents: read
  id-token: write

defaults:
  run:
    # Named, bash also fails a step when a command before a pipe fails.
    shell: bash

env:
  MODE: live
  STACK: paidup-live

jobs:
  diff:
    # A fork's pull request gets no token for AWS.
    if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go install ./cmd/paidup
      - run: paidup catalog check catalog.yaml
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.PAIDUP_DIFF_ROLE }}
          aws-region: ${{ vars.PAIDUP_REGION }}
      - name: Show who would gain or lose
        run: paidup catalog diff catalog.yaml --stack "$STACK" | sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY"

  deploy:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    environment: paidup
    concurrency: paidup
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: aws-actions/setup-sam@v2
        with:
          use-installer: true
      - run: go install ./cmd/paidup
      - run: paidup catalog check catalog.yaml
      - run: CGO_ENABLED=0 sam build
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.PAIDUP_DEPLOY_ROLE }}
          aws-region: ${{ vars.PAIDUP_REGION }}
      - name: Deploy
        env:
          BUCKET: ${{ vars.PAIDUP_BUCKET }}
          STACK_ROLE: ${{ vars.PAIDUP_STACK_ROLE }}
          ALARM_EMAIL: ${{ vars.PAIDUP_ALARM_EMAIL }}
        run: >-
          sam deploy --config-env "$MODE" --stack-name "$STACK" --region "$AWS_REGION"
          --no-confirm-changeset --no-fail-on-empty-changeset
          --no-resolve-s3 --s3-bucket "$BUCKET" --role-arn "$STACK_ROLE"
          --parameter-overrides "StripeMode=$MODE" "AlarmEmail=$ALARM_EMAIL"
      - name: Set up
        env:
          STRIPE_API_KEY: ${{ secrets.STRIPE_API_KEY }}
        # The first run's result holds an API key and the notification secret, which must stay out of the log.
        run: paidup setup --no-import --json --stack "$STACK" | jq 'del(.api_key, .notification_secret)'
      - run: paidup catalog push catalog.yaml --reason "$GITHUB_SHA" --stack "$STACK"
      - run: paidup doctor --stack "$STACK"
