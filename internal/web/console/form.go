package console

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// Fields that are about a form, and not part of what it asks for.
const (
	// fieldToken proves that the form came from one of the session's own pages. After a dot, it tells one showing of the form from another.
	fieldToken = "token"
	// fieldFrom tells a page's forms apart, so that an error is shown in the one that was sent.
	fieldFrom = "from"
	// fieldConfirmed holds the digest of the question that was answered with yes.
	fieldConfirmed = "confirmed"
	// fieldEdit asks for the form back as it was typed, with nothing done.
	fieldEdit = "edit"
)

// attempt is a form that was not carried out, to be shown again as it was typed. The zero attempt is none.
type attempt struct {
	// Form is the route that it was posted to, such as "grant".
	Form    string
	Message string
	status  int
	values  url.Values
}

// From names the form that was sent, if it has a name.
func (a attempt) From() string { return a.values.Get(fieldFrom) }

// Typed returns what was in a field if this attempt was of the form with that name, and otherwise the usual value.
func (a attempt) Typed(from, field, usual string) string {
	if a.From() == from && a.values.Has(field) {
		return a.values.Get(field)
	}
	return usual
}

// action makes a handler of work that changes something. Success redirects, so
// that a reload repeats nothing. Failure shows the form's page again.
func action(work func(*visit, context.Context) (notice string, err error)) handler {
	return func(v *visit, ctx context.Context) error {
		route, page := "account", v.accountPage
		if v.place.Query == "" {
			route, page = "events", v.eventsPage
		}
		return v.act(ctx, work, route, page)
	}
}

// act is action for a form on the page at route.
func (v *visit) act(ctx context.Context, work func(*visit, context.Context) (string, error), route string, page func(context.Context, attempt) error) error {
	again := attempt{Form: path.Base(v.r.URL.Path), values: v.r.PostForm}
	if v.r.PostForm.Has(fieldEdit) {
		return page(ctx, again)
	}
	notice, err := v.once(ctx, work)
	if q, asks := errors.AsType[question](err); asks {
		return v.ask(q)
	}
	if err == nil {
		v.redirect(route, place{Query: v.place.Query, Notice: notice, Warning: v.place.Warning})
		return nil
	}
	f := v.classify(v.r, err)
	again.Message, again.status = f.Message, f.Status
	return page(ctx, again)
}

// question is what an action must say before it goes ahead.
type question struct {
	Title string
	// outcomes is what a rehearsal of the action changed, and Points what else there is to say, each a sentence.
	outcomes []engine.Outcome
	Points   []string
	// Button says yes.
	Button string
}

func (q question) Error() string { return q.Title }

// digest covers all that is shown but the size of a balance, which a busy account would change before anyone could answer.
func (q question) digest() string {
	text := q.Title + "\n" + strings.Join(q.Points, "\n")
	for _, o := range q.outcomes {
		d := o.Difference()
		for _, plan := range d.Plans {
			text += "\n" + string(o.Account) + prose.PlanDifference(plan)
		}
		for _, f := range d.Features {
			text += fmt.Sprintln(o.Account, f.Feature, f.Shift.Takes(), f.Is.Limit)
		}
	}
	return record.Digest(text)
}

// confirm returns q as an error, for an action to return, unless the form answers it.
// An answer holds only for what was shown, so if the facts have moved on it asks again.
func (v *visit) confirm(q question) error {
	if v.field(fieldConfirmed) == q.digest() {
		return nil
	}
	return q
}

type questionView struct {
	question
	Form draft
}

func (v *visit) ask(q question) error {
	form := draftOf(v.r)
	form.Fields.Set(fieldConfirmed, q.digest())
	if q.Points = append(support.Changes(q.outcomes), q.Points...); len(q.Points) == 0 {
		q.Points = []string{"It changes nobody's plans, features or credits."}
	}
	return show(v, "confirm", "Please confirm", attempt{}, questionView{q, form})
}

// draft is a form as it was sent, less its token, so that it can be sent again.
type draft struct {
	Action string
	Fields url.Values
}

// draftOf copies a request whose form has been parsed.
func draftOf(r *http.Request) draft {
	d := draft{r.URL.RequestURI(), url.Values{}}
	maps.Copy(d.Fields, r.PostForm)
	d.Fields.Del(fieldToken)
	return d
}

// field reads a form's field without the space that pasting leaves around it, and with the line breaks that were typed.
func (v *visit) field(name string) string {
	return strings.ReplaceAll(strings.TrimSpace(v.r.PostForm.Get(name)), "\r\n", "\n")
}

// idField is field for what may be an account id, whose space is kept if an account is spelt with it.
func (v *visit) idField(ctx context.Context, name string) (string, error) {
	typed, trimmed := v.r.PostForm.Get(name), v.field(name)
	if typed == trimmed {
		return typed, nil
	}
	account, err := record.Fetch(ctx, v.Store, record.NewAccount(entitlement.AccountID(typed)))
	if account.Exists() {
		return typed, err
	}
	return trimmed, err
}

func (v *visit) actor() record.Actor {
	return record.Actor{Operator: v.session.operator, Reason: v.field("reason")}
}
