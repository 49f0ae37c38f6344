package main

import (
	"net/http"
	"testing"

	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func TestTheConsoleIsServedOnlyWhenSwitchedOn(t *testing.T) {
	w := apptest.New(t)
	for on, console := range map[bool]int{false: http.StatusNotFound, true: http.StatusUnauthorized} {
		w.Settings.Console = on
		for path, want := range map[string]int{"/console": console, "/console/audit": console, "/v1/entitlements": http.StatusUnauthorized} {
			got, err := lambdaio.HTTP(routes(w.App))(t.Context(), lambdaio.GatewayEvent(http.MethodGet, path, nil, nil))
			if err != nil || got.StatusCode != want {
				t.Errorf("with Console=%t, %s gave %d, %v; want %d", on, path, got.StatusCode, err, want)
			}
		}
	}
}
