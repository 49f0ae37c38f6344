// Package deploytest holds template.yaml against the code that it deploys.
//
// Its plain tests need only Go. With the deployed tag it also creates the stack in
// moto and runs the real binaries under the Lambda Runtime Interface Emulator:
// ".ci/run deployed" installs those and runs it.
package deploytest
