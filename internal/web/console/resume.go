package console

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// draftLifetime is long enough to read a form over before sending it again.
const draftLifetime = time.Hour

// interrupted is the request that met the sign-in page, which carries it in hidden fields.
type interrupted struct {
	// Next is its address, and Form its encoded fields if it was a POST.
	Next, Form string
}

// interruptedBy returns what is worth coming back to after signing in.
func interruptedBy(r *http.Request) interrupted {
	switch {
	case r.Method == http.MethodGet:
		return interrupted{Next: r.URL.RequestURI()}
	case r.Pattern == signOutRoute || r.ParseForm() != nil || len(r.PostForm) == 0:
		return interrupted{}
	}
	r.PostForm.Set(fieldToken, "") // It is of no use now, and keeps a form with no other field from being empty.
	return interrupted{r.URL.RequestURI(), r.PostForm.Encode()}
}

// carriedBy reads what the sign-in form carried. An address outside the console is dropped.
func carriedBy(r *http.Request) interrupted {
	next, err := url.ParseRequestURI(r.PostFormValue("next"))
	if err != nil || !strings.HasPrefix(path.Clean(next.Path), Path+"/") {
		return interrupted{}
	}
	within := url.URL{Path: path.Clean(next.Path), RawQuery: next.RawQuery}
	return interrupted{within.RequestURI(), r.PostFormValue("form")}
}

// draftRecord takes a form across the redirect that follows signing in. Only its session can read it.
type draftRecord struct {
	record.Meta `json:"-"`
	Action      string      `json:"action"`
	Sealed      string      `json:"sealed"`
	Expires     record.Time `json:"expires"`
}

func newDraftRecord(secret sealer) *draftRecord {
	return &draftRecord{Meta: record.Meta{Key: record.Key{Partition: newSignInRecord(secret).Key.Partition, Sort: "draft"}}}
}

// Place lets the table drop the record.
func (r *draftRecord) Place() record.Place { return record.Place{Expires: r.Expires} }

// returnTo says where a new session starts. An interrupted form is offered again, and never sent by itself.
func (s *server) returnTo(ctx context.Context, secret sealer, i interrupted) (address string, err error) {
	switch {
	case i.Next == "":
		return Path, nil
	case i.Form == "":
		return i.Next, nil
	}
	kept := newDraftRecord(secret)
	kept.Action, kept.Sealed, kept.Expires = i.Next, secret.seal(i.Form), entitlement.At(s.Now().Add(draftLifetime))
	if err := s.Store.Commit(ctx, record.Set(kept)); err != nil {
		return "", fmt.Errorf("keep the interrupted form: %w", err)
	}
	return Path + "/resume", nil
}

func (v *visit) resume(ctx context.Context) error {
	kept, err := record.Fetch(ctx, v.Store, newDraftRecord(v.session.secret))
	if err != nil {
		return err
	}
	encoded, found := v.session.secret.open(kept.Sealed)
	fields, err := url.ParseQuery(encoded)
	if !found || err != nil || kept.Expires <= entitlement.At(v.Now()) {
		return refusal{http.StatusNotFound, "No form is waiting to be sent."}
	}
	fields.Del(fieldToken)
	return v.offerAgain(draft{kept.Action, fields}, attempt{Message: "Your session had ended, so nothing was done."})
}

type resumeView struct {
	Form draft
	// Verb and About say what the form does, and to whom. Typed is its visible fields.
	Verb, About string
	Typed       url.Values
}

// offerAgain shows a form that was not carried out, with a button that sends it in this session.
func (v *visit) offerAgain(d draft, why attempt) error {
	action, err := url.Parse(d.Action)
	if err != nil {
		return errNoPage
	}
	about, err := v.placeAt(action.Query().Get("at"))
	if err != nil {
		return err
	}
	d.Fields.Del(fieldConfirmed)
	view := resumeView{Form: d, Verb: path.Base(action.Path), About: about.Query, Typed: url.Values{}}
	for name, values := range d.Fields {
		if !slices.Contains([]string{fieldFrom, fieldEdit}, name) && strings.Join(values, "") != "" {
			view.Typed[name] = values
		}
	}
	return show(v, "resume", "Send it again?", why, view)
}
