// Package compat tests that a program written against the last release keeps working.
//
// Each thing that the release offered is described as a list of facts, one to a line, and frozen in testdata.
// The same code describes this build, which must have every one of those facts and may have more.
// Remove a line only if no document showed it, or with the upgrade step in CHANGELOG.md.
// At a release, write the lists again with: go test -run Offered -freeze
package compat
