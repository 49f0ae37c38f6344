package movein_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// BenchmarkWideGrants makes 300 grants of 50 features each: to as many accounts, and then all to one, whose record each must rewrite.
func BenchmarkWideGrants(b *testing.B) {
	const grants = 300
	for _, accounts := range []int{grants, 1} {
		b.Run(fmt.Sprint(accounts, " accounts"), func(b *testing.B) {
			for b.Loop() {
				w := apptest.New(b)
				for i := range grants {
					r := support.GrantRequest{Account: entitlement.AccountID(strconv.Itoa(i % accounts)), Features: catalog.Forms{}, Forever: true, Reason: "a deal"}
					for n := range catalog.MaxOwnFeatures {
						r.Features[fmt.Sprint("f", i, "_", n)] = "5"
					}
					_, err := w.Desk.Grant(b.Context(), r, "bench", "")
					w.Must(err)
				}
			}
			b.ReportMetric(float64(grants*b.N)/b.Elapsed().Seconds(), "grants/s")
		})
	}
}
