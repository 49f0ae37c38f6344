//go:build deployed

package deploytest

import (
	"bytes"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/test/rie"
)

// patience is how long a test waits for a condition. It is only used up when something is wrong.
const patience = time.Minute

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// binaries gives the path of each function's bootstrap, by logical id.
type binaries map[string]string

// build compiles each function from its CodeUri, for this machine.
func build(t testing.TB) binaries {
	built := binaries{}
	for id, f := range ofType[function](t, source(t, notifying), "AWS::Serverless::Function") {
		built[id] = filepath.Join(t.TempDir(), "bootstrap")
		goTool(t, "build", "-o", built[id], "./"+f.CodeURI)
	}
	return built
}

// running is a function under the Runtime Interface Emulator.
type running struct {
	t        testing.TB
	function *rie.Function
}

// start runs a function until the test ends, with the variables that the template gives it.
func start(t testing.TB, bootstrap string, f function) running {
	t.Helper()
	var env []string
	for name, value := range f.Environment.Variables {
		env = append(env, name+"="+value)
	}
	var output bytes.Buffer
	started, err := rie.Start(t.Context(), bootstrap, time.Duration(f.Timeout)*time.Second, env, &output)
	must(t, err)
	t.Cleanup(func() {
		if started.Stop(); t.Failed() {
			for line := range strings.Lines(output.String()) {
				if !strings.Contains(line, " RequestId: ") {
					t.Log(strings.TrimSpace(line))
				}
			}
		}
	})
	return running{t, started}
}

// invoke gives the function an event and returns its result. A function that fails, fails the test.
func (r running) invoke(event []byte) []byte {
	r.t.Helper()
	result, err := r.function.Invoke(r.t.Context(), event)
	if err != nil {
		r.t.Error(err)
	}
	return result
}

// exchange makes one request, and follows no redirect.
func exchange(t testing.TB, method, url string, header http.Header, body string) (status int, replied http.Header, reply string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must(t, err)
	req.Header = header
	res, err := http.DefaultTransport.RoundTrip(req)
	must(t, err)
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	must(t, err)
	return res.StatusCode, res.Header, string(text)
}
