package stripeapi_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/stripeapi"
)

func TestARefusalNamesThePermissionInEitherSpelling(t *testing.T) {
	shop := sample.Shop(time.Now)
	c := stripeapi.New(stripeapi.Config{URL: "http://127.0.0.1", Transport: shop, Metrics: metric.Discard}).WithKey(shop.Key())
	for _, name := range []string{"rak_product_read", "product_read"} {
		shop.Intercept(func(*http.Request) *stripefake.Fault {
			return &stripefake.Fault{Status: http.StatusForbidden, Body: `{"error":{"message":"The key 'rk_test_abcd' needs Products Read ('` + name + `')."}}`}
		})
		_, err := c.Products(t.Context())
		if !errors.Is(err, billing.ErrRefused) || !errors.Is(err, stripeapi.ErrLacks) || !strings.HasSuffix(err.Error(), "it lacks "+name+" for GET /v1/products") {
			t.Errorf("got %v; want it to name %s", err, name)
		}
	}
}
