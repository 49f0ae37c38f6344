package conformance_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/paidup-dev/paidup/client/sandboxtest"
)

// patience is how long something that must happen is waited for. Only a failing story uses it up.
const patience = 20 * time.Second

type story struct {
	Story string
	// Config overrides the client's settings, and null is the client's own default. Unless it says otherwise there
	// are no retries, and a read has a minute, so that a busy machine fails no story.
	Config object
	// InSandbox lets the client see that it is talking to the sandbox.
	InSandbox bool `yaml:"in_sandbox"`
	Steps     []step
}

// A step does each thing that it names, in the order of these fields. A text such as "$sub.purchase" stands for
// part of the result that was kept as sub. $secret is the notification secret.
type step struct {
	// Network is what becomes of the client's requests from now.
	Network *network
	// Clock sets the client's clock, and Wait moves it. It otherwise stands still, and neither moves the sandbox's.
	Clock string
	Wait  time.Duration
	// Deliver passes the notifications that have come to the client, which verifies each and forgets its account.
	Deliver bool

	// One of these gives the step's result: a verb of the sandbox; a GET that goes round the client; the headers
	// that sign With's body; a call of the client, which is made Times times at once; the call that was Begun under a name.
	Sandbox, Get string
	Sign         *struct{ Age time.Duration }
	Call         string
	Times        int
	Await        string
	With         object
	// Begin leaves the call running, under a name.
	Begin string

	// Gives and Fails are part of the result or of the error. In them, null is a value that is absent or zero, and
	// a message need only be contained. With Eventually the step is repeated until they hold.
	Gives      any
	Fails      object
	Eventually bool
	// As keeps the result under a name.
	As string
	// Requests is how many the client has sent since the last step that said.
	Requests *int64
}

func TestStories(t *testing.T) {
	var stories []story
	for _, path := range must(filepath.Glob("stories/*.yaml")) {
		var more []story
		if err := yaml.UnmarshalWithOptions(must(os.ReadFile(path)), &more, yaml.Strict()); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		stories = append(stories, more...)
	}
	for name := range drivers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := startDriver(t, name)
			for _, s := range stories {
				t.Run(s.Story, func(t *testing.T) { tell(t, d, s) })
			}
		})
	}
}

// telling is one client's run of one story.
type telling struct {
	*testing.T
	driver *driver
	front  *front
	box    *sandboxtest.Sandbox
	now    time.Time
	kept   object
	begun  map[string][]<-chan outcome
	// counted is how many requests the steps so far have accounted for.
	counted int64
}

func tell(t *testing.T, d *driver, s story) {
	f := startFront(t)
	box := sandboxtest.Start(t, sandboxtest.Config{Catalog: "catalog.yaml", NotifyURL: f.url + "/notifications"})
	f.upstream, f.asSandbox = must(url.Parse(box.URL)), s.InSandbox
	r := &telling{T: t, driver: d, front: f, box: box, now: box.Now(), kept: object{"secret": box.NotifySecret}, begun: map[string][]<-chan outcome{}}
	config := object{"url": f.url, "api_key": box.APIKey, "read_timeout": 60, "retries": 0}
	maps.Copy(config, s.Config)
	maps.DeleteFunc(config, func(_ string, value any) bool { return value == nil })
	for i, s := range slices.Insert(slices.Clone(s.Steps), 0, step{Call: "configure", With: config}) {
		if err := r.take(s); err != nil {
			t.Fatalf("step %d (%s): %v", i, cmp.Or(s.Call, s.Sandbox, s.Get, s.Await), err)
		}
	}
}

func (r *telling) take(s step) error {
	if s.Network != nil {
		r.front.set(*s.Network)
	}
	if s.Clock != "" {
		r.now = must(time.Parse(time.RFC3339, r.fill(s.Clock).(string)))
	}
	r.now = r.now.Add(s.Wait)
	if s.Deliver {
		for _, n := range r.front.received() {
			n["secret"] = r.box.NotifySecret
			if err := r.take(step{Call: "notify", With: n}); err != nil {
				return err
			}
		}
	}
	if err := retry(s.Eventually, func() error { return r.act(s) }); err != nil || s.Requests == nil {
		return err
	}
	r.counted += *s.Requests
	return retry(true, func() error {
		if extra := r.front.requests.Load() - r.counted; extra != 0 {
			return fmt.Errorf("%d requests; want %d", *s.Requests+extra, *s.Requests)
		}
		return nil
	})
}

func retry(again bool, try func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		if err := try(); err == nil || !again || time.Now().After(deadline) {
			return err
		}
	}
}

func (r *telling) act(s step) error {
	with, _ := r.fill(convert[any](s.With)).(object)
	var outcomes []outcome
	running := r.begun[s.Await]
	switch {
	case s.Sandbox != "":
		outcomes = append(outcomes, direct(r, r.box, http.MethodPost, "/sandbox/"+s.Sandbox, with))
	case s.Get != "":
		outcomes = append(outcomes, direct(r, r.box, http.MethodGet, s.Get, nil))
	case s.Sign != nil:
		at := time.Now().Add(-s.Sign.Age)
		signature := must(must(standardwebhooks.NewWebhook(r.box.NotifySecret)).Sign("msg_1", at, []byte(with["body"].(string))))
		headers := object{"Webhook-Id": "msg_1", "Webhook-Timestamp": strconv.FormatInt(at.Unix(), 10), "Webhook-Signature": "v1,other " + signature}
		outcomes = append(outcomes, outcome{Result: headers})
	case s.Call != "":
		for range max(s.Times, 1) {
			running = append(running, r.driver.send(r.now.UnixMilli(), s.Call, with))
		}
	}
	if s.Begin != "" {
		r.begun[s.Begin] = running
		return nil
	}
	for _, done := range running {
		select {
		case o := <-done:
			outcomes = append(outcomes, o)
		case <-time.After(patience):
			return fmt.Errorf("no outcome in %s", patience)
		}
	}
	if len(outcomes) == 0 && (s.Gives != nil || s.Fails != nil || s.Await != "") {
		return fmt.Errorf("the step does nothing that has a result")
	}
	for _, o := range outcomes {
		if err := r.judge(s, o); err != nil {
			return err
		}
		r.kept[s.As] = o.Result
	}
	return nil
}

func (r *telling) judge(s step, o outcome) error {
	// Go's errors have no class that tells misuse from no answer.
	if o.Error["kind"] == "other" && s.Fails["kind"] != nil {
		o.Error["kind"] = s.Fails["kind"]
	}
	want, got := r.fill(convert[any](s.Gives)), o.Result
	if s.Fails != nil {
		want, got = convert[any](s.Fails), o.Error
	}
	if (o.Error != nil) != (s.Fails != nil) || want != nil && !holds("", want, got) {
		return fmt.Errorf("got %s; want %s", must(json.Marshal(o)), must(json.Marshal(want)))
	}
	return nil
}

// holds reports whether got has all that want names.
func holds(name string, want, got any) bool {
	switch want := want.(type) {
	case nil:
		return got == nil || reflect.ValueOf(got).IsZero() || got == "0001-01-01T00:00:00Z"
	case object:
		fields, is := got.(object)
		return is && !slices.ContainsFunc(slices.Collect(maps.Keys(want)), func(name string) bool { return !holds(name, want[name], fields[name]) })
	case []any:
		items, _ := got.([]any)
		return slices.EqualFunc(want, items, func(want, got any) bool { return holds("", want, got) })
	case string:
		text, _ := got.(string)
		return text == want || name == "message" && strings.Contains(text, want)
	}
	return want == got
}

// fill replaces each "$name.field" with what was kept.
func (r *telling) fill(value any) any {
	switch value := value.(type) {
	case object:
		for name := range value {
			value[name] = r.fill(value[name])
		}
	case []any:
		for i := range value {
			value[i] = r.fill(value[i])
		}
	case string:
		if path, is := strings.CutPrefix(value, "$"); is {
			var found any = r.kept
			for part := range strings.SplitSeq(path, ".") {
				if i, err := strconv.Atoi(part); err == nil {
					found = found.([]any)[i]
				} else if found = found.(object)[part]; found == nil {
					r.Fatalf("there is no %s", value)
				}
			}
			return found
		}
	}
	return value
}

// direct calls the sandbox itself.
func direct(t testing.TB, box *sandboxtest.Sandbox, method, path string, body object) (o outcome) {
	text := "{}"
	if body != nil {
		text = string(must(json.Marshal(body)))
	}
	req := must(http.NewRequestWithContext(t.Context(), method, box.URL+path, strings.NewReader(text)))
	req.Header.Set("Authorization", "Bearer "+box.APIKey)
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	must(0, json.NewDecoder(res.Body).Decode(&o.Result))
	o.Error, _ = o.Result.(object)["error"].(object)
	return o
}
