// Package demo tells a short story through the production code: signed webhooks
// in over HTTP, the queue, Sync against the stand-in, and access read back from the API.
package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

// Step is one turn of the story, and what came of it.
type Step struct {
	Story string `json:"story"`
	// Delivered says what the receiver answered.
	Delivered string             `json:"delivered"`
	Access    entitlement.Answer `json:"access"`
	// Wrong says what should have happened instead, and is empty if all was right.
	Wrong string `json:"wrong,omitempty"`
}

// scene is a step's script. Its act returns the receiver's statuses.
type scene struct {
	story   string
	account string
	act     func() ([]int, error)
	status  int
	// projects, export and version are what the account must have afterwards.
	projects int64
	export   bool
	version  int64
}

type stage struct {
	*local.Instance
	shop *stripefake.Stripe
	url  string
}

// Run tells the story, and hands each step to report as it ends.
func Run(ctx context.Context, report func(Step)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s, options := stage{shop: sample.Shop(time.Now)}, local.Options{Catalog: new(sample.Catalog())}
	if err := local.ServeStandIn(ctx, s.shop, sample.WebhookSecret, &options); err != nil {
		return err
	}
	server, err := local.Listen(ctx, local.AnyPort)
	if err != nil {
		return err
	}
	if s.Instance, err = local.New(ctx, options); err != nil {
		return err
	}
	go server.Serve(s.Routes()) //nolint:errcheck // If it stops, the next request says so.
	s.url = server.URL
	s.shop.SetEndpoint(s.url+webhook.Path, sample.WebhookSecret)

	for _, sc := range s.script(ctx) {
		step, err := s.play(ctx, sc)
		if err != nil {
			return fmt.Errorf("%s: %w", sc.story, err)
		}
		report(step)
	}
	return nil
}

func (s stage) script(ctx context.Context) []scene {
	buy := func(account, price string) stripefake.Bought {
		return s.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(price), ClientReferenceID: account})
	}
	var anns, paid []stripefake.Event
	var order stripefake.Bought
	return []scene{
		{"Ann subscribes to Pro", "ann", func() ([]int, error) {
			buy("ann", sample.Pro)
			anns = s.shop.TakeEvents()
			return s.deliver(ctx, anns)
		}, http.StatusOK, 50, true, 1},
		{"Eve edits Ann's event to name herself", "eve", func() ([]int, error) {
			body := anns[len(anns)-1].Body
			return s.post(ctx, bytes.ReplaceAll(body, []byte(`"ann"`), []byte(`"eve"`)), stripefake.Sign(body, s.shop.Now(), sample.WebhookSecret))
		}, http.StatusBadRequest, 1, false, 0},
		{"Stripe sends Ann's events again", "ann", func() ([]int, error) {
			return s.deliver(ctx, anns)
		}, http.StatusOK, 50, true, 1},
		{"Bob subscribes; events come in reverse", "bob", func() ([]int, error) {
			buy("bob", sample.Basic)
			return s.deliver(ctx, stripefake.Reversed(s.shop.TakeEvents()))
		}, http.StatusOK, 10, false, 1},
		{"Cy pays once, by bank debit", "cy", func() ([]int, error) {
			order = s.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), ClientReferenceID: "cy", Payment: stripefake.Processing})
			completed := s.shop.TakeEvents()
			s.shop.SettleDebit(order.PaymentIntent, true)
			paid = s.shop.TakeEvents()
			return s.deliver(ctx, completed)
		}, http.StatusOK, 20, true, 1},
		{"Cy is refunded", "cy", func() ([]int, error) {
			s.shop.Refund(s.shop.OrderState(order.Session).Charges[0].ID, 0)
			return s.deliver(ctx, s.shop.TakeEvents())
		}, http.StatusOK, 1, false, 2},
		{`Cy's "paid" event arrives late`, "cy", func() ([]int, error) {
			return s.deliver(ctx, paid)
		}, http.StatusOK, 1, false, 2},
	}
}

func (s stage) play(ctx context.Context, sc scene) (Step, error) {
	step := Step{Story: sc.story}
	statuses, err := sc.act()
	if err != nil {
		return step, err
	}
	if step.Access, err = s.access(ctx, sc.account); err != nil {
		return step, err
	}
	step.Delivered = strings.Trim(fmt.Sprint(statuses), "[]")
	_, export := step.Access.Features["export"]
	switch {
	case len(statuses) == 0 || slices.ContainsFunc(statuses, func(status int) bool { return status != sc.status }):
		step.Wrong = fmt.Sprintf("each delivery should have been answered with %d", sc.status)
	case export != sc.export || step.Access.Features["projects"].Limit != sc.projects || step.Access.Version != sc.version:
		step.Wrong = fmt.Sprintf("%s should have export=%t and projects=%d, at version %d", sc.account, sc.export, sc.projects, sc.version)
	}
	return step, nil
}

// deliver has the stand-in post events, and processes each before the next comes.
func (s stage) deliver(ctx context.Context, events []stripefake.Event) (statuses []int, err error) {
	for _, event := range events {
		delivery := s.shop.Deliver(ctx, event)[0]
		if delivery.Err != nil {
			return nil, delivery.Err
		}
		s.ApplyQueued(ctx)
		statuses = append(statuses, delivery.Status)
	}
	return statuses, nil
}

func (s stage) post(ctx context.Context, body []byte, signature string) ([]int, error) {
	status, _, err := s.call(ctx, http.MethodPost, webhook.Path, "Stripe-Signature", signature, body)
	s.ApplyQueued(ctx)
	return []int{status}, err
}

func (s stage) access(ctx context.Context, account string) (answer entitlement.Answer, err error) {
	status, body, err := s.call(ctx, http.MethodGet, "/v1/entitlements?account="+account, "Authorization", "Bearer "+s.APIKey, nil)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("the API answered %d: %s", status, body)
	}
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	return answer, err
}

func (s stage) call(ctx context.Context, method, path, header, value string, body []byte) (int, []byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set(header, value)
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer res.Body.Close()
	reply, err := io.ReadAll(res.Body)
	return res.StatusCode, reply, err
}
