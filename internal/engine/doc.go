// Package engine is the one place where purchases, customers and accounts are
// written. The processor, the reconciler, the success page and support all go
// through it, so they cannot disagree and the order of events does not matter.
//
// A use case is handed only the parts that it needs:
//
//   - Reader answers from the table, and writes nothing.
//   - Writer changes the table, and never calls Stripe.
//   - Syncer reads Stripe, and commits what follows through a Writer.
//
// A commit has three steps: load, plan, write. The plan*.go files are the middle
// one: functions from what is stored and what was read to a list of writes, which
// do no I/O and leave their arguments as they are.
//
// docs/architecture.md explains the revision protocol, which keeps a stale read from winning.
package engine
