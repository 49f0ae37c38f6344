package local

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/aws/stack"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

func TestAStormOfDeliveriesLeavesHalfOfTheQuotaForAccessChecks(t *testing.T) {
	in, err := New(t.Context(), Options{Quota: stack.NewAccountQuota})
	if err != nil {
		t.Fatal(err)
	}
	instant := time.Now()
	in.throttles.now = func() time.Time { return instant }
	routes := in.Routes()
	flood := func(method, path string, want map[int]int) {
		t.Helper()
		got := map[int]int{}
		for range 200 {
			response := httptest.NewRecorder()
			routes.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), method, path, nil))
			got[response.Code]++
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s was answered with %v; want %v", path, got, want)
		}
	}
	// A 400 or a 401 is the function's own answer.
	flood(http.MethodPost, webhook.Path, map[int]int{http.StatusBadRequest: 50, http.StatusTooManyRequests: 150})
	flood(http.MethodGet, "/v1/entitlements?account=ann", map[int]int{http.StatusUnauthorized: 50, http.StatusServiceUnavailable: 150})
}
