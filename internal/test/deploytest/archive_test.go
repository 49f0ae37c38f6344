//go:build deployed

package deploytest

import (
	"net/http"

	"github.com/paidup-dev/paidup/internal/account"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// sellOldPasses has the processor hear of passes that ended long ago. It archives
// the first, and must list the archive to work out when the last one ran.
func (b *business) sellOldPasses() {
	const ago, passes = 400 * entitlement.Day, record.KeptEnded + 2
	for range passes {
		b.shop.Advance(-ago)
		b.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pass), ClientReferenceID: "max"})
		b.shop.Advance(ago)
		b.flush()
	}
	overview := decode[account.Overview](b.t, b.call(http.MethodGet, "/v1/account?account=max", "", http.StatusOK))
	expect(b.t, "passes on the billing page", len(overview.Purchases), passes)
}
