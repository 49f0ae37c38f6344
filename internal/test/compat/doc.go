// Package compat tests that a program written against the release keeps working.
//
// Each thing that the release offered is described as a list of facts, one to a line, and frozen in testdata.
// The same code describes this build, which must have every one of those facts and may have more.
// With the build tag "release", the tests also build the release from git: they check that the frozen
// lists are really its own, and that it refuses a record of a newer format.
package compat
