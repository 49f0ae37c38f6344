package apikey_test

import (
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/test/apptest"
	"github.com/paidup-dev/paidup/internal/web/apikey"
)

// function is the keys as one running api function sees them. The world's own Keys stands for the CLI.
type function struct {
	*apptest.World
	t    *testing.T
	keys *apikey.Keys
}

func start(t *testing.T) function {
	w := apptest.New(t)
	return function{w, t, &apikey.Keys{Store: w.Store, Now: w.Now}}
}

func (f function) expect(what, secret string, want error) {
	f.t.Helper()
	if _, err := f.keys.Check(f.t.Context(), secret); !errors.Is(err, want) {
		f.t.Fatalf("%s: got %v; want %v", what, err, want)
	}
}

func (f function) create(name string) string {
	_, secret, err := f.Keys.Create(f.t.Context(), name, record.ScopeRead, apptest.Tester)
	f.Must(err)
	return secret
}

func wrongKey() string { return "paidup_" + strings.ToLower(rand.Text()[:12]) + "_" + rand.Text()[:26] }

func TestWrongKeysCostOneReadASecond(t *testing.T) {
	f := start(t)
	f.AWS.Take()
	for range 3 {
		for range 200 {
			f.expect("a wrong key", wrongKey(), apikey.ErrInvalid)
		}
		f.expect("the right key among them", f.APIKey, nil)
		if calls := f.AWS.Take(); len(calls) != 1 {
			t.Errorf("a second's wrong keys made the calls %v; want one query", calls)
		}
		f.Shop.Advance(time.Second)
	}
}

func TestANewKeyWorksAtOnceOrWithinASecondOfAWrongOne(t *testing.T) {
	f := start(t)
	f.expect("the first key", f.APIKey, nil)
	f.expect("a new key", f.create("second"), nil)
	f.expect("a wrong key", wrongKey(), apikey.ErrInvalid)
	third := f.create("third")
	f.Shop.Advance(time.Second)
	f.expect("a new key after a wrong one", third, nil)
}

func TestRightKeysOutlastAThrottledTable(t *testing.T) {
	f := start(t)
	revoked := f.create("revoked")
	f.expect("before", revoked, nil)
	_, err := f.Keys.Revoke(t.Context(), "revoked", apptest.Tester)
	f.Must(err)
	cannotTell := func(what, secret string) {
		t.Helper()
		if _, err := f.keys.Check(t.Context(), secret); err == nil || errors.Is(err, apikey.ErrInvalid) {
			t.Errorf("%s: got %v; want the table's error", what, err)
		}
	}

	f.AWS.Break(func(string) apptest.Fault { return apptest.Unreachable })
	f.Shop.Advance(4 * time.Minute)
	f.expect("a key read 4 minutes ago", f.APIKey, nil)
	f.AWS.Take()
	f.expect("the next request", f.APIKey, nil)
	cannotTell("a key that may be new", wrongKey())
	if calls := f.AWS.Take(); len(calls) > 0 {
		t.Errorf("the table was given no rest: %v", calls)
	}
	f.Shop.Advance(time.Minute)
	cannotTell("a key read 5 minutes ago", revoked)

	f.AWS.Break(nil)
	f.expect("the revoked key, afterwards", revoked, apikey.ErrInvalid)
	f.expect("the right key, afterwards", f.APIKey, nil)
}
