package explain

import (
	"github.com/paidup-dev/paidup/internal/credit"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/view"
)

// View is an Explanation as JSON.
type View struct {
	Query         string             `json:"query"`
	Found         bool               `json:"found"`
	Near          []string           `json:"near,omitempty"`
	Diagnoses     []Diagnosis        `json:"diagnoses"`
	Notes         []Note             `json:"notes,omitempty"`
	Forecast      []Step             `json:"forecast,omitempty"`
	Entitlements  entitlement.Answer `json:"entitlements"`
	Purchases     []purchaseView     `json:"purchases"`
	MorePurchases int                `json:"more_purchases,omitempty"`
	Grants        []view.Grant       `json:"grants"`
	Credits       []credit.Statement `json:"credits,omitempty"`
	Timeline      []view.Change      `json:"timeline"`
	Story         []Entry            `json:"story,omitempty"`
	StripeError   string             `json:"stripe_error,omitempty"`
	At            view.Time          `json:"at"`
}

// View gives the explanation as users' programs see it.
func (x Explanation) View() View {
	return View{
		Query: x.Query, Found: x.Found, Near: x.Near, Diagnoses: x.Diagnoses, Notes: x.Notes, Forecast: x.Forecast, Entitlements: x.Entitlements,
		Purchases: view.All(x.Purchases, Purchase.view), MorePurchases: x.MorePurchases, Grants: view.All(x.Grants, view.OfGrant),
		Credits: x.Credits, Timeline: view.All(x.Timeline, view.OfChange), Story: x.Story, StripeError: x.StripeError, At: x.At,
	}
}

type purchaseView struct {
	ID         string         `json:"id"`
	Customer   string         `json:"customer,omitempty"`
	Owner      view.Owner     `json:"owner,omitzero"`
	Link       *view.Audit    `json:"link,omitempty"`
	Erased     bool           `json:"erased,omitempty"`
	Plans      []string       `json:"plans,omitempty"`
	Ours       *view.Facts    `json:"ours"`
	Stripe     *view.Facts    `json:"stripe"`
	StripeSays string         `json:"stripe_says,omitempty"`
	Differs    bool           `json:"differs"`
	Synced     view.Time      `json:"synced,omitempty"`
	Decision   *view.Source   `json:"decision,omitempty"`
	Reason     string         `json:"reason,omitempty"`
	Ends       view.Time      `json:"ends,omitempty"`
	Payments   []view.Payment `json:"payments"`
	Events     []view.Event   `json:"events"`
}

func (p Purchase) view() purchaseView {
	v := purchaseView{
		ID: p.ID, Customer: p.Customer, Owner: view.OfOwner(p.Owner), Erased: p.Erased, Plans: p.Plans,
		Ours: view.Optional(p.Ours, view.OfFacts), Stripe: view.Optional(p.Stripe, view.OfFacts), StripeSays: p.StripeSays, Differs: p.Differs,
		Synced: p.Synced, Decision: view.OfSource(p.Source), Reason: p.Reason, Ends: p.Ends,
		Payments: view.All(p.Payments, view.OfPayment), Events: view.All(p.Events, view.OfEvent),
	}
	if p.Link != nil {
		v.Link = new(view.OfAudit(p.Link))
	}
	return v
}
