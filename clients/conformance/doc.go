// Package conformance holds the Go, TypeScript and Python clients to one behaviour, and measures them.
//
// The stories in stories/ are data, and story_test.go says what a step can do. Each runs against a
// paidup dev of its own, behind a front that counts requests and fails on demand.
//
// A client takes part through a driver: a process that reads commands from its standard input, a line of JSON
// each, runs them concurrently, and prints a line for each as it finishes.
//
//	{"id": 1, "now": 1798794000000, "call": "has", "with": {"account": "ann", "feature": "export"}}
//	{"id": 1, "result": true}
//	{"id": 2, "error": {"kind": "api", "status": 402, "code": "insufficient_credits", "message": "…"}}
//
// now is the client's clock in milliseconds, or 0 for the real one. Arguments and results are spelled as in
// the API, and durations are in seconds. Without the build tag clients, only the Go client is run.
package conformance
