package csvfile

import (
	"cmp"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/credit"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/support/movein"
)

var holdingsLayout = layout{
	needs:    [][]string{{"account"}, {"plan", "feature"}},
	optional: []string{"until", "quantity", "value", "credits", "balance"},
	mistaken: map[string][]string{
		"plan":    {"plans", "planname", "tier"},
		"feature": {"features", "featurename"},
		"until": {
			"validuntil", "validto", "end", "ends", "endsat", "endson", "enddate",
			"expires", "expiresat", "expireson", "expiry", "expirydate", "expiration", "expirationdate", "periodend", "currentperiodend",
		},
		"quantity": {"qty", "seats"},
		"value":    {"limit"},
		"credits":  {"credit"},
	},
}

// Holdings is a file of who has what.
type Holdings struct {
	Rows []movein.Row
	// Unread lists the columns that were passed over.
	Unread []string
}

// LoadHoldings reads the file that compare and grant take. It knows nothing of the catalogue.
func LoadHoldings(path string) (Holdings, error) { return load(path, parseHoldings) }

func parseHoldings(content string) (Holdings, error) {
	var rows []movein.Row
	h, err := read(content, holdingsLayout, func(r row, mistakes *input.Mistakes) {
		account, badAccount := r.account()
		until, badUntil := r.end("until")
		quantity, badQuantity := r.number("quantity", 1, support.MaxGrantQuantity)
		credits, badCredits := r.number("credits", 0, credit.MaxAmount)
		balance, badBalance := r.number("balance", 0, credit.MaxAmount)
		if !mistakes.Add(r.line, badAccount, badUntil, badQuantity, badCredits, badBalance) {
			rows = append(rows, movein.Row{
				Line: r.line, Account: account, Plan: r.optional("plan"), Feature: r.optional("feature"), Value: catalog.Form(r.optional("value")),
				Credits: credits, Balance: balance, Quantity: *cmp.Or(quantity, new(int64)), Until: until,
			})
		}
	})
	if err != nil {
		return Holdings{}, err
	}
	return Holdings{rows, h.unread}, nil
}
