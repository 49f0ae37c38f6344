package console

import (
	"context"
	"errors"
	"net/http"
	"path"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

const (
	// submissionLifetime outlasts a double click and its request. The same form sent any later is meant to be done again.
	submissionLifetime = time.Minute
	// A repeat looks this often, and this many times, for the first submission's result: within the gateway's 30 seconds.
	repeatPoll, repeatPolls = 100 * time.Millisecond, 200
	// workPatience bounds work whose request has been given up on.
	workPatience = 5 * time.Minute
)

// submission is one showing of a form, sent with certain values. It holds what was done, sealed for its session.
type submission struct {
	record.Meta `json:"-"`
	// Done is empty until the work has succeeded.
	Done    string      `json:"done,omitempty"`
	Query   string      `json:"query,omitempty"`
	Expires record.Time `json:"expires"`
}

// Place lets the table drop the record.
func (s *submission) Place() record.Place { return record.Place{Expires: s.Expires} }

var errStillWorking = refusal{http.StatusConflict, "This form was sent twice, and the first is still being carried out. Open the page again in a moment to see how it went."}

// once does a form's work, unless the same showing of it has been sent already, as by a double click. The
// browser shows only the last reply, so a repeat waits for the first and says what that did.
func (v *visit) once(ctx context.Context, work func(*visit, context.Context) (string, error)) (string, error) {
	secret := v.session.secret
	key := record.Key{Partition: newSignInRecord(secret).Key.Partition, Sort: "form#" + record.Digest(string(secret.derive(v.r.URL.RequestURI()+"\n"+v.r.PostForm.Encode())))}
	for range repeatPolls {
		s, err := record.Fetch(ctx, v.Store, &submission{Meta: record.Meta{Key: key}})
		if err != nil {
			return "", err
		}
		fresh := s.Expires > entitlement.At(v.Now())
		if notice, done := secret.open(s.Done); done && fresh {
			v.place.Query, _ = secret.open(s.Query)
			return notice, nil
		}
		if !fresh {
			s.Done, s.Expires = "", entitlement.At(v.Now().Add(submissionLifetime))
			if err := v.Store.Commit(ctx, record.Put(s)); !errors.Is(err, record.ErrConflict) {
				if err != nil {
					return "", err
				}
				return v.carryOut(ctx, s, work)
			}
		}
		select {
		case <-time.After(repeatPoll):
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	return "", errStillWorking
}

// carryOut does the work of a submission that this visit has claimed. One that does not succeed can be sent again.
func (v *visit) carryOut(ctx context.Context, s *submission, work func(*visit, context.Context) (string, error)) (string, error) {
	// A second click makes the browser drop the first request, which must finish all the same.
	deadline, bounded := ctx.Deadline()
	if !bounded {
		deadline = time.Now().Add(workPatience)
	}
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
	defer cancel()
	notice, err := work(v, ctx)
	result := record.Delete(s)
	if err == nil {
		s.Done, s.Query, result = v.session.secret.seal(notice), v.session.secret.seal(v.place.Query), record.Set(s)
	}
	if failure := v.Store.Commit(ctx, result); failure != nil {
		v.Log.WarnContext(ctx, "a form's result was not kept", "error", failure)
	}
	return notice, err
}

// formPages gives the page of each form that is not about one customer.
var formPages = map[string]string{
	"replay": "events", "dismiss-events": "events", "redrive": "events", "compare": "reconcile",
	"dismiss-finding": "findings", "reopen-finding": "findings", "sync-finding": "findings",
}

// backToForm answers a form's address, as when a question or an error that it led to is opened again, with the page that the form is on.
func (v *visit) backToForm(context.Context) error {
	address := Path
	if page := formPages[path.Base(v.r.URL.Path)]; v.place.Query != "" {
		address = v.url("account", place{Query: v.place.Query})
	} else if page != "" {
		address = v.list(page).URL()
	}
	http.Redirect(v.w, v.r, address, http.StatusSeeOther)
	return nil
}
