// Package deploytest holds template.yaml against the code that it deploys.
//
// Its plain tests need only Go. With the deployed tag it also creates the stack in
// moto, runs the real binaries under the Lambda Runtime Interface Emulator,
// and points the real paidup command at it:
// ".ci/run deployed" installs those and runs it.
package deploytest
