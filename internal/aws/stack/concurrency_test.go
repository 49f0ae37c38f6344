package stack_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/aws/stack"
)

// Neither emulator has account settings, so this reply is written out.
func TestConcurrencyIsTheAccountsLimit(t *testing.T) {
	lambda := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"AccountLimit": {"ConcurrentExecutions": 1000, "UnreservedConcurrentExecutions": 950}, "AccountUsage": {"FunctionCount": 4}}`)
	}))
	defer lambda.Close()
	got, err := stack.ConcurrencyOf(t.Context(), config.EmulatorAWS(lambda.URL))
	if want := (stack.Concurrency{Quota: 1000, Unreserved: 950}); err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}
