package sandbox

import (
	"context"
	_ "embed"
	"fmt"
	"html/template"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// maxPanelPurchases keeps the panel shorter than the page around it. Live subscriptions are shown however many there are.
const maxPanelPurchases = 4

var (
	//go:embed panel.html
	panelHTML     string
	panelTemplate = template.Must(template.New("").Parse(panelHTML))
)

// Panel puts the clock and the verbs on the console's account page.
type Panel struct{ *Sandbox }

type panelView struct {
	Action, Token string
	Now           time.Time
	Plans         []string
	Webhooks      WebhookMode
	Modes         []WebhookMode
	Purchases     []panelPurchase
}

type panelPurchase struct {
	ID, Plan, Status string
	Interval         Interval
	Quantity         int64
	// Live is set for a subscription that has not ended.
	Live    bool
	created time.Time
}

// Render implements console.Panel.
func (p Panel) Render(ctx context.Context, account entitlement.AccountID, action, token string) (template.HTML, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	prices, err := p.prices(ctx)
	if err != nil {
		return "", err
	}
	view := panelView{Action: action, Token: token, Now: p.Now(), Plans: prices.forSale(), Webhooks: p.memory.Webhooks, Modes: webhookModes}
	if view.Purchases, err = p.purchasesOf(ctx, account, prices); err != nil {
		return "", err
	}
	var page strings.Builder
	err = panelTemplate.Execute(&page, view)
	return template.HTML(page.String()), err
}

// purchasesOf returns an account's live subscriptions and its newest one, and then its newest other purchases: those that paidup gives it, and those that it has bought with buy.
func (p Panel) purchasesOf(ctx context.Context, account entitlement.AccountID, prices priceList) (found []panelPurchase, err error) {
	stored, err := record.Fetch(ctx, p.Store, record.NewAccount(account))
	if err != nil {
		return nil, err
	}
	access, err := p.Reader.AllSources(ctx, stored)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, source := range access.Sources {
		ids = append(ids, source.ID)
	}
	if customer := p.memory.Customers[string(account)]; customer != "" {
		state := p.Shop.CustomerState(customer)
		ids = slices.Concat(ids, state.Subscriptions, state.Sessions)
	}
	for _, id := range ids {
		bought, err := p.purchase(id) // A grant is none.
		if err == nil && bought.order.Mode != string(subscriptionMode) && !slices.ContainsFunc(found, func(f panelPurchase) bool { return f.ID == bought.id }) {
			found = append(found, bought.forPanel(prices))
		}
	}
	slices.SortStableFunc(found, func(a, b panelPurchase) int { return b.created.Compare(a.created) })
	newest := slices.IndexFunc(found, func(p panelPurchase) bool { return p.Interval != Once })
	var subscriptions, rest []panelPurchase
	for i, p := range found {
		if p.Live || i == newest {
			subscriptions = append(subscriptions, p)
		} else {
			rest = append(rest, p)
		}
	}
	return append(subscriptions, rest[:min(len(rest), max(maxPanelPurchases-len(subscriptions), 1))]...), nil
}

func (p purchase) forPanel(prices priceList) panelPurchase {
	shown := panelPurchase{ID: p.id, Status: p.order.PaymentStatus, created: p.order.Created}
	if p.sub.ID != "" {
		shown.Status, shown.created, shown.Live = p.sub.Status, p.sub.Created, p.sub.EndedAt.IsZero()
	}
	item := slices.Concat(p.sub.Items, p.order.Items)[0]
	price, _ := prices.shop.Price(item.Price)
	shown.Plan, shown.Interval, shown.Quantity = prices.planOf(price), intervalOf(price), item.Quantity
	return shown
}

// Submit implements console.Panel. The field "do" holds a verb and any argument, such as "pay decline".
func (p Panel) Submit(ctx context.Context, account entitlement.AccountID, form url.Values) (notice string, err error) {
	name, argument, _ := strings.Cut(form.Get("do"), " ")
	purchase, plan, interval, quantity := form.Get("purchase"), form.Get("plan"), Interval(form.Get("interval")), optionalNumber(form.Get("quantity"))
	verb, known := map[string]Verb{
		"advance":  Advance{By: argument + form.Get("by")},
		"buy":      Buy{Account: account, Plan: plan, Interval: interval, Quantity: quantity, Trial: form.Get("trial"), Pay: Method(form.Get("pay"))},
		"change":   Change{Purchase: purchase, Plan: plan, Interval: interval, Quantity: quantity},
		"cancel":   Cancel{Purchase: purchase, AtPeriodEnd: argument != "now"},
		"pay":      Pay{Purchase: purchase, Pay: Method(argument)},
		"refund":   Refund{Purchase: purchase},
		"dispute":  Dispute{Purchase: purchase, Outcome: DisputeOutcome(argument)},
		"webhooks": Webhooks{Mode: WebhookMode(form.Get("mode"))},
	}[name]
	if !known {
		return "", badInput("the panel has no verb %q", name)
	}
	result, err := p.Do(ctx, verb)
	played := strings.Join(strings.Fields(fmt.Sprintln(form.Get("do"), form.Get("by"), form.Get("mode"), result.Purchase)), " ")
	return "Played " + played + " in the sandbox.", err
}
