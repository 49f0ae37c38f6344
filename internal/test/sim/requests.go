package sim

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
)

// requests holds the grants and links that operators asked for, and how each was
// answered. The checker expects these, whatever the code under test committed.
type requests struct {
	grants []*grantRequest
	// links is by the Stripe id that was linked.
	links map[string][]*linkRequest
}

// grantRequest is a grant that has been answered.
type grantRequest struct {
	id, account, plan string
	until             time.Time
	revoked           bool
}

// linkRequest is one try at a link. One that failed may still have taken effect.
type linkRequest struct {
	account          string
	ended, succeeded bool
	// replaces lists the tries that had ended before this one began.
	replaces []*linkRequest
}

// insist repeats a command until it succeeds, and then calls answered.
func (w *world) insist(role string, command func(context.Context, *app.App) error, answered func()) {
	w.spawn(role, command, func(ok bool) {
		if ok {
			answered()
		} else {
			w.after(w.upTo(time.Minute), func() { w.insist(role, command, answered) })
		}
	})
}

// grant asks for a grant, always with the same idempotency key, which also goes in as evidence.
func (w *world) grant() {
	const length = 20 * day
	key, asked := strconv.Itoa(w.spawned), w.now.Truncate(time.Second)
	request := support.GrantRequest{Account: entitlement.AccountID(w.someone(1)), Plan: pick(w, "pro", "seats"), Reason: operator.Reason, Evidence: key}
	named := asked.Add(length)
	if w.chance(.7) {
		request.For = "20d"
	} else {
		request.Until = named.Format(time.RFC3339)
	}
	var answer *record.Grant
	w.insist("grant", func(ctx context.Context, a *app.App) (err error) {
		answer, err = a.Desk.Grant(ctx, request, operator.Operator, key)
		return err
	}, func() {
		// A length of time counts from some moment between the first try and the answer.
		until, latest := answer.Until.UTC(), named
		if request.For != "" {
			latest = w.now.Add(length)
		}
		if until.Before(named) || until.After(latest) {
			w.fail(Acknowledged, "the grant %+v was answered with the end %s; want one from %s to %s", request, until, named, latest)
		}
		if made := len(w.audit.grantsFor[key]); made != 1 {
			w.fail(Once, "one request made %d grants to %s", made, request.Account)
		}
		w.asked.grants = append(w.asked.grants, &grantRequest{id: answer.ID, account: string(request.Account), plan: request.Plan, until: until})
	})
}

func (w *world) revoke() {
	grant := pick(w, w.asked.grants...)
	w.insist("revoke", func(ctx context.Context, a *app.App) error {
		_, err := a.Desk.Revoke(ctx, grant.id, operator)
		return err
	}, func() { grant.revoked = true })
}

// link tries once, so that the reconciler is left to finish a link that was cut short.
func (w *world) link(id string) {
	request := &linkRequest{account: w.someone(1)}
	for _, earlier := range w.asked.links[id] {
		if earlier.ended {
			request.replaces = append(request.replaces, earlier)
		}
	}
	w.asked.links[id] = append(w.asked.links[id], request)
	w.spawn("link", func(ctx context.Context, a *app.App) error {
		w.log("links %s to %s", id, request.account)
		return a.Desk.Link(ctx, id, entitlement.AccountID(request.account), operator)
	}, func(ok bool) { request.ended, request.succeeded = true, ok })
}

// possibleLinks lists the accounts that an id may be linked to, with "" for none.
// There are several only if tries overlapped or failed.
func (r requests) possibleLinks(id string) []string {
	var possible []string
	tries := r.links[id]
	if !slices.ContainsFunc(tries, func(try *linkRequest) bool { return try.succeeded }) {
		possible = append(possible, "")
	}
	for _, try := range tries {
		if !slices.ContainsFunc(tries, func(later *linkRequest) bool { return later.succeeded && slices.Contains(later.replaces, try) }) {
			possible = append(possible, try.account)
		}
	}
	return possible
}

// linkOf gives the link in force for a customer or a purchase. The audit log
// only chooses among those that the requests allow.
func (w *world) linkOf(id string) string {
	var logged string
	if entries := w.audit.links[id]; len(entries) > 0 {
		logged = entries[len(entries)-1]
	}
	if possible := w.asked.possibleLinks(id); !slices.Contains(possible, logged) {
		w.fail(Owner, "%s is on record as linked to %q; what was asked for allows %q", id, logged, possible)
	}
	return logged
}
