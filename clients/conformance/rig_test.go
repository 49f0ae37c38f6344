package conformance_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/paidup-dev/paidup/internal/cli"
)

// object is any JSON object.
type object = map[string]any

// commands are put on the PATH, and drivers holds the command line of each client's driver.
var (
	commands = map[string]func(){"paidup": func() { os.Exit(cli.Main()) }, "go-driver": driveGo}
	drivers  = map[string][]string{"go": {"go-driver"}}
)

func TestMain(m *testing.M) { testscript.Main(m, commands) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// convert passes a value through JSON.
func convert[T any](from any) (to T) {
	must(0, json.Unmarshal(must(json.Marshal(from)), &to))
	return to
}

type command struct {
	ID   int    `json:"id"`
	Now  int64  `json:"now"`
	Call string `json:"call"`
	With object `json:"with"`
}

type outcome struct {
	ID     int    `json:"id"`
	Result any    `json:"result"`
	Error  object `json:"error,omitempty"`
}

// driver is a running client.
type driver struct {
	process *os.Process
	mu      sync.Mutex
	input   *json.Encoder
	sent    int
	waiting map[int]chan outcome
}

func startDriver(t testing.TB, name string) *driver {
	cmd := exec.CommandContext(t.Context(), drivers[name][0], drivers[name][1:]...)
	log := must(os.Create(t.TempDir() + "/log"))
	cmd.Stderr, cmd.Env = log, append(os.Environ(), "PYTHONPATH=../python/src")
	d := &driver{input: json.NewEncoder(must(cmd.StdinPipe())), waiting: map[int]chan outcome{}}
	output := json.NewDecoder(bufio.NewReader(must(cmd.StdoutPipe())))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	d.process = cmd.Process
	t.Cleanup(func() {
		if _, _ = cmd.Wait(), log.Close(); t.Failed() {
			t.Logf("the driver logged:\n%s", must(os.ReadFile(log.Name())))
		}
	})
	go func() {
		for o := (outcome{}); output.Decode(&o) == nil; o = (outcome{}) {
			d.mu.Lock()
			d.waiting[o.ID] <- o
			delete(d.waiting, o.ID)
			d.mu.Unlock()
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, waiter := range d.waiting {
			waiter <- outcome{Error: object{"kind": "the driver has exited"}}
		}
	}()
	return d
}

// send begins a call.
func (d *driver) send(now int64, call string, with object) <-chan outcome {
	done := make(chan outcome, 1)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sent++
	if with == nil {
		with = object{}
	}
	if err := d.input.Encode(command{d.sent, now, call, with}); err != nil {
		done <- outcome{Error: object{"kind": "the driver has exited"}}
	} else {
		d.waiting[d.sent] = done
	}
	return done
}

// network is what the front does with requests. The zero value passes them on.
type network struct {
	// Is can be "ok"; "down", which drops the connection; "lossy", which does so after paidup has
	// done the work; or "hung", which keeps paidup's reply back until the network is next set.
	Is string
	// Status and Body are a reply in place of paidup's.
	Status int
	Body   string
}

// front stands between a client and the sandbox, which it makes look like a deployment. It also takes the notifications.
type front struct {
	url      string
	upstream *url.URL
	// asSandbox lets the sandbox's header through, and reuse allows a second request on a connection.
	asSandbox, reuse bool
	requests         atomic.Int64

	mu            sync.Mutex
	network       network
	changed       chan struct{}
	notifications []object
}

func startFront(t testing.TB) *front {
	f := &front{changed: make(chan struct{})}
	server := httptest.NewServer(f)
	f.url = server.URL
	t.Cleanup(func() { f.set(network{}); server.Close() })
	return f
}

func (f *front) set(n network) {
	f.mu.Lock()
	defer f.mu.Unlock()
	close(f.changed)
	f.network, f.changed = n, make(chan struct{})
}

// received returns the notifications that have come since it was last called, as the arguments of the call notify.
func (f *front) received() (notifications []object) {
	f.mu.Lock()
	defer f.mu.Unlock()
	notifications, f.notifications = f.notifications, nil
	return notifications
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	n, changed := f.network, f.changed
	if r.URL.Path == "/notifications" {
		defer f.mu.Unlock()
		headers := object{}
		for name := range r.Header {
			headers[name] = r.Header.Get(name)
		}
		f.notifications = append(f.notifications, object{"body": string(must(io.ReadAll(r.Body))), "headers": headers})
		return
	}
	f.mu.Unlock()

	reply := httptest.NewRecorder()
	if n.Status != 0 {
		reply.Code = n.Status
		reply.Body.WriteString(n.Body)
	} else if n.Is != "down" {
		httputil.NewSingleHostReverseProxy(f.upstream).ServeHTTP(reply, r)
	}
	f.requests.Add(1)
	switch n.Is {
	case "down", "lossy":
		panic(http.ErrAbortHandler)
	case "hung":
		<-changed
	}
	if f.asSandbox {
		w.Header().Set("Paidup-Sandbox-Time", reply.Header().Get("Paidup-Sandbox-Time"))
	}
	// An HTTP library may send a request again when a connection that it has reused fails, which would upset the counts.
	if !f.reuse {
		w.Header().Set("Connection", "close")
	}
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w) // The client may have given up.
}
