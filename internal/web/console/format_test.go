package console

import (
	"encoding/json"
	"testing"

	"github.com/paidup-dev/paidup/internal/record"
)

// The other kinds of record are in the frozen tables.
func TestAStoredSignInKeepsItsKeyAndFields(t *testing.T) {
	const body = `{"key":"k1","expires":"2027-01-01T09:00:00Z"}`
	signIn := newSignInRecord("secret")
	if err := json.Unmarshal([]byte(body), signIn); err != nil {
		t.Fatal(err)
	}
	again, err := json.Marshal(signIn)
	if key := (record.Key{Partition: "session#2bb80d537b1da3e38bd30361aa855686", Sort: "session"}); err != nil || string(again) != body || signIn.Key != key {
		t.Errorf("it is now %v %s, %v", signIn.Key, again, err)
	}
}
