// Package laws holds paidup to the laws in docs/guarantees.md, over random stories of one customer.
//
// Stripe's events go in at the receiver and the answers come out of the API. A law is judged by what
// the customer did and paid, and uses none of the rules' code.
//
//	go test ./internal/test/laws                              # the seeds that CI runs
//	go test ./internal/test/laws -from 500000 -stories 20000  # any others
package laws
