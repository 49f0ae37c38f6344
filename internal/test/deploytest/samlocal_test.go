//go:build deployed

package deploytest

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"

	"github.com/paidup-dev/paidup/internal/cli"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
)

// samEnv is a file for sam local --env-vars.
type samEnv struct{ Parameters map[string]string }

// startDev runs paidup dev --no-workers until the test ends, and returns the two files that it writes.
func startDev(t *testing.T) (shell map[string]string, sam samEnv) {
	envFile, samFile := filepath.Join(t.TempDir(), "dev.env"), filepath.Join(t.TempDir(), "dev.json")
	exit := make(chan int)
	go func() {
		exit <- cli.Run(t.Context(), cli.Process{Stdout: io.Discard, Stderr: t.Output(), Getenv: func(string) string { return "" }},
			[]string{"dev", "--listen", local.AnyPort, "--no-workers", "--env-file", envFile, "--sam-env", samFile})
	}()
	t.Cleanup(func() { expect(t, "paidup dev's exit code", <-exit, 0) })
	written := func(name string) (content []byte) {
		eventually(t, name, func() bool {
			content, _ = os.ReadFile(name)
			return len(content) > 0
		})
		return content
	}
	shell = map[string]string{}
	for line := range strings.FieldsSeq(string(written(envFile))) {
		name, value, _ := strings.Cut(line, "=")
		shell[name] = value
	}
	return shell, decode[samEnv](t, written(samFile))
}

// followSamLocal follows docs/sam-local.md, with the emulator that sam runs in its containers and no container.
func followSamLocal(t *testing.T, built binaries) {
	shell, overrides := startDev(t)
	paidup := func(args ...string) []byte {
		var out bytes.Buffer
		process := cli.Process{Stdout: &out, Stderr: t.Output(), Getenv: func(name string) string { return shell[name] }}
		expect(t, "the exit code of paidup "+args[0], cli.Run(t.Context(), process, args), 0)
		return out.Bytes()
	}
	stack := source(t, nil)
	run := map[string]running{}
	for id, f := range ofType[function](t, stack, "AWS::Serverless::Function") {
		// sam sets the variables that the template declares.
		f.Environment.Variables = map[string]string{}
		for name := range stack.Globals.Function.Environment.Variables {
			f.Environment.Variables[name] = overrides.Parameters[name]
		}
		run[id] = start(t, built[id], f)
	}
	answer := func(id string, event []byte, wantStatus int) string {
		reply := decode[events.APIGatewayV2HTTPResponse](t, run[id].invoke(event))
		expect(t, id+"'s status", reply.StatusCode, wantStatus)
		return strings.TrimSpace(reply.Body)
	}
	status := func() record.EventStatus {
		return decode[struct{ Status record.EventStatus }](t, paidup("events", "show", "evt_sample", "--json")).Status
	}

	stale := answer("Receiver", read(t, "events/receiver.json"), http.StatusBadRequest)
	expect(t, "an old signature is named", strings.Contains(stale, "more than 5 minutes"), true)
	fresh := paidup("send", filepath.Join(root, "events/stripe-event.json"), "--lambda")
	expect(t, "the receipt", answer("Receiver", fresh, http.StatusOK), `{"event":"evt_sample","status":"queued"}`)
	expect(t, "the event, received", status(), record.Pending)

	expect(t, "the processor's result", string(run["Processor"].invoke(read(t, "events/processor.json"))), `{"batchItemFailures":[]}`)
	expect(t, "the event, processed", status(), record.Done)

	expect(t, "the reconciler's result", string(run["Reconciler"].invoke(read(t, "events/reconciler.json"))), "null")

	question := bytes.Replace(read(t, "events/api.json"), []byte("YOUR_API_KEY"), []byte(shell["PAIDUP_API_KEY"]), 1)
	_, has := decode[entitlement.Answer](t, []byte(answer("Api", question, http.StatusOK))).Features["export"]
	expect(t, "the paying account can export", has, true)
}
