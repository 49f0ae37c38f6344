// Package frozen tests that what each release stored opens whole, and gives the answers that the release gave.
//
// testdata/formatN holds a table that the release of format N wrote as a story was played to it, and its answers at the end.
// Neither file is ever written again: when a test fails, mend the migration. The tests play the same story to the Stripe
// stand-in alone, so that the walk finds there what the table was made from. So the stand-in must go on giving
// the same ids to the same story.
//
// To freeze the present format at a release, add what is new to the story and run: go test -tags freeze -run Freeze
package frozen
