package record

import (
	"testing"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

func TestUpgradeFillsOnlyAMissingKind(t *testing.T) {
	for _, c := range []struct {
		id           string
		stored, want entitlement.Kind
	}{
		{"sub_1", "", entitlement.KindSubscription},
		{"cs_1", "", entitlement.KindOrder},
		{"gr_1", "", entitlement.KindGrant},
		{"pi_1", entitlement.KindOrder, entitlement.KindOrder},
	} {
		account := Account{Access: entitlement.Access{Sources: []entitlement.Source{{ID: c.id, Kind: c.stored}}}}
		if account.Upgrade(); account.Sources[0].Kind != c.want {
			t.Errorf("%s stored as %q is a %q; want %q", c.id, c.stored, account.Sources[0].Kind, c.want)
		}
	}
}
