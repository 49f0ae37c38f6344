// Package migrating follows docs/migrating.md: it runs the page's own commands and queries, with the
// real paidup command, on a small app that keeps its subscriptions and credits in PostgreSQL.
package migrating
