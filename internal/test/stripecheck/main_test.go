package main

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

func check(ctx context.Context, target account, only string) (string, error) {
	var out strings.Builder
	err := run(ctx, target, only, &out)
	return out.String(), err
}

func leavesNothing(t *testing.T, target account) {
	t.Helper()
	for path, filter := range map[string][]any{
		"customers": nil, "products": {"active", true}, "prices": {"active", true}, "checkout/sessions": {"status", "open"}, "billing_portal/configurations": {"active", true},
	} {
		if left, err := target.call(t.Context(), stripefake.APIVersion, http.MethodGet, path, filter...); err != nil || left.at("data.#") != "0" {
			t.Errorf("%s %s are left (%v)", left.at("data.#"), path, err)
		}
	}
}

func TestEveryBeliefHoldsOfTheStandIn(t *testing.T) {
	target, _ := newStandIn()
	out, err := check(t.Context(), target, "")
	if err != nil || !strings.Contains(out, "0 did not, 5 found, 2 not tried, 0 errors") {
		t.Errorf("%v\n%s", err, out)
	}
	leavesNothing(t, target)
}

func TestABeliefThatDoesNotHoldIsNamed(t *testing.T) {
	target, shop := newStandIn()
	shop.Intercept(func(r *http.Request) *stripefake.Fault {
		r.Form.Del("payment_behavior")
		return nil
	})
	if out, err := check(t.Context(), target, "pending"); err == nil || !strings.Contains(out, "DID NOT HOLD  Until it is paid") || !strings.Contains(out, "status is past_due, not active") {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestManagedPaymentsThatCannotBeRead(t *testing.T) {
	target, shop := newStandIn()
	shop.Intercept(func(r *http.Request) *stripefake.Fault {
		if r.Form.Del("managed_payments[enabled]"); strings.HasPrefix(r.URL.Path, "/v1/subscriptions/") {
			return stripefake.UnsupportedVersion()
		}
		return nil
	})
	if out, _ := check(t.Context(), target, "Managed"); !strings.Contains(out, "an open Checkout can be read") || !strings.Contains(out, "its subscription CANNOT be read") {
		t.Error(out)
	}
	target.person = nil
	if out, _ := check(t.Context(), target, "Managed"); !strings.Contains(out, "it needs -browser") {
		t.Error(out)
	}
	leavesNothing(t, target)
}

func TestOnlyATestKeyIsSentAnywhere(t *testing.T) {
	target, shop := newStandIn()
	for _, target.key = range []string{"sk_live_abc", "rk_live_abc", "sk_live_test_abc", "pk_test_abc", "sk_org_abc", ""} {
		if _, err := check(t.Context(), target, ""); err == nil || !strings.Contains(err.Error(), "sandbox's secret key") || shop.Calls() > 0 {
			t.Errorf("%q: %v, after %d calls", target.key, err, shop.Calls())
		}
	}
}

func TestItCleansUpWhereverItIsInterrupted(t *testing.T) {
	for calls := 1; ; calls++ {
		target, shop := newStandIn()
		ctx, interrupt := context.WithCancel(t.Context())
		shop.Intercept(func(*http.Request) *stripefake.Fault {
			if shop.Calls() == calls {
				interrupt()
			}
			return nil
		})
		_, err := check(ctx, target, "portal|capture")
		interrupt()
		if leavesNothing(t, target); err == nil {
			return
		}
	}
}
