// Package acceptance tests the whole pipeline through its Lambda handlers. The
// numbered cases are faults that have been reported against other projects that do this job.
package acceptance
