package console

import (
	"context"
	"maps"
	"net/url"
	"slices"

	"github.com/paidup-dev/paidup/internal/credit"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/support/explain"
)

// creditCard is one feature's statement.
type creditCard struct {
	credit.Statement
	// Names says, by id, what each lot came from.
	Names map[string]string
	// Older is the address of the spends before these, if there are any.
	Older string
}

func (v *visit) creditCards(x explain.Explanation) (cards []creditCard) {
	for _, statement := range x.Credits {
		card := v.creditCard(x.Entitlements.Account, statement)
		for _, lot := range statement.Lots {
			card.Names[lot.Source] = x.SourceName(lot.Source)
		}
		cards = append(cards, card)
	}
	return cards
}

func (v *visit) creditCard(account entitlement.AccountID, statement credit.Statement) creditCard {
	card := creditCard{Statement: statement, Names: map[string]string{}}
	if statement.Next != nil {
		card.Older = v.url("spends", place{Account: account}) + "&" + url.Values{"feature": {statement.Feature}, "before": {*statement.Next}}.Encode()
	}
	return card
}

type spendsView struct {
	creditCard
	Account entitlement.AccountID
}

// spends is a page of an account's older spends of one feature.
func (v *visit) spends(ctx context.Context) error {
	credits, query := credit.Service{Store: v.Store, Now: v.Now, Reader: v.Reader}, v.r.URL.Query()
	statement, err := credits.Statement(ctx, v.place.Account, query.Get("feature"), query.Get("before"))
	if err != nil {
		return err
	}
	return show(v, "spends", "Spends", attempt{}, spendsView{v.creditCard(v.place.Account, statement), v.place.Account})
}

// creditFeatures lists the features that the catalogue gives as credits.
func creditFeatures(c entitlement.Catalog) []string {
	names := slices.Collect(maps.Keys(c.Free))
	for _, plan := range c.Plans {
		names = slices.AppendSeq(names, maps.Keys(plan.Features))
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		credits, _ := c.Form(name)
		return !credits
	})
}
