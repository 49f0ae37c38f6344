package console

import (
	"context"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/when"
)

const (
	// pageRows is how many rows one page of a list has.
	pageRows = 50
	// maxScanned bounds the records read to fill a filtered page. The next page goes on from there.
	maxScanned = 1000
)

// The parameters of a list's address. An account travels apart from them, sealed.
var (
	filterParams = []string{"status", "kind", "action", "until"}
	pagingParams = []string{"before", "failed", "skip"}
)

// list is the page of a list that a visit is about: its route, its filters and its place.
type list struct {
	route   string
	params  url.Values
	Account entitlement.AccountID
	v       *visit
}

func (v *visit) list(route string) list {
	params := v.r.URL.Query()
	maps.DeleteFunc(params, func(name string, _ []string) bool {
		return !slices.Contains(filterParams, name) && !slices.Contains(pagingParams, name)
	})
	return list{route, params, v.place.Account, v}
}

// Get returns one of the list's parameters.
func (l list) Get(name string) string { return l.params.Get(name) }

// with sets parameters, given as names and values. An empty value removes one.
func (l list) with(pairs ...string) list {
	l.params = maps.Clone(l.params)
	for pair := range slices.Chunk(pairs, 2) {
		if l.params.Set(pair[0], pair[1]); pair[1] == "" {
			l.params.Del(pair[0])
		}
	}
	return l
}

// At is the list's address on a route: its own, or that of a form which comes back to it.
func (l list) At(route string) string {
	address, _ := url.Parse(l.v.url(route, place{Account: l.Account})) // The console wrote it.
	query := address.Query()
	maps.Copy(query, l.params)
	address.RawQuery = query.Encode()
	return address.String()
}

// URL is the list's own address.
func (l list) URL() string { return l.At(l.route) }

// First is the address of the first page, or empty if this is it.
func (l list) First() string {
	if first := l.with("before", "", "failed", "", "skip", ""); len(first.params) < len(l.params) {
		return first.URL()
	}
	return ""
}

// Filtered reports whether a filter is set.
func (l list) Filtered() bool {
	return l.Account != "" || slices.ContainsFunc(filterParams, l.params.Has)
}

// next is the address of the page after a cursor, or empty if there is none.
func (l list) next(cursor string) string {
	if cursor == "" {
		return ""
	}
	return l.with("before", cursor).URL()
}

// newestFirst is the range of an index that the list's cursor and its last day leave.
func (l list) newestFirst(index record.List) (record.Range, error) {
	r := record.Range{List: index, Before: l.Get("before"), Descending: true}
	if until := l.Get("until"); until != "" && r.Before == "" {
		end, err := when.End(until)
		if err != nil {
			return r, input.Error(err.Error())
		}
		r.Before = record.Sortable(entitlement.At(end))
	}
	return r, nil
}

// act does a form's work and comes back to this page of the list.
func (l list) act(ctx context.Context, work func(*visit, context.Context) (string, error), page func(context.Context, attempt) error) error {
	return l.v.act(ctx, work, l.URL()[len(Path)+1:], page)
}

// filter turns a list's filter form into an address. The form is posted, so that what is typed reaches no log.
func (v *visit) filter(ctx context.Context) error {
	l := list{route: v.field("list"), params: url.Values{}, v: v}
	if !slices.Contains([]string{"events", "findings", "reconcile", "audit"}, l.route) {
		return errNoPage
	}
	for _, name := range filterParams {
		l = l.with(name, v.field(name))
	}
	typed, err := v.idField(ctx, "account")
	if err == nil && typed != "" {
		l.Account, err = v.filterAccount(ctx, l.route, typed)
	}
	if err == nil {
		http.Redirect(v.w, v.r, l.URL(), http.StatusSeeOther)
	}
	return err
}

// filterAccount finds the account that was meant by anything that the search takes. Events can also be filtered by a Stripe id itself.
func (v *visit) filterAccount(ctx context.Context, route, typed string) (entitlement.AccountID, error) {
	id := entitlement.AccountID(typed)
	account, err := record.Fetch(ctx, v.Store, record.NewAccount(id))
	if err != nil || account.ID != "" || route == "events" && (billing.KindOf(typed) != "" || strings.HasPrefix(typed, "evt_")) {
		return id, err
	}
	x, err := v.Explainer.Explain(ctx, typed)
	switch {
	case err != nil:
		return "", err
	case x.Found && x.Entitlements.Account != "":
		return x.Entitlements.Account, nil
	case len(x.Near) == 1:
		return entitlement.AccountID(x.Near[0]), nil
	}
	return id, input.CheckAccount(id)
}

// rows is one page of a list. Next is the address of the following page, if there may be one.
type rows[T any] struct {
	List list
	Rows []T
	Next string
}

// pageOf fills a page with the records that keep selects. The cursor is empty at the end of the entries.
func pageOf[T any, R record.Pointer[T]](ctx context.Context, store record.Store, entries iter.Seq2[record.Entry, error], size int, keep func(R) bool) (page record.Page[R], err error) {
	next, stop := iter.Pull2(entries)
	defer stop()
	entry, err, more := next()
	for scanned := 0; more && len(page.Records) < size && scanned < maxScanned; {
		var batch []R
		var cursors []string
		for ; more && err == nil && len(batch) < size; entry, err, more = next() {
			r := R(new(T))
			r.Header().Key = entry.Key
			batch, cursors = append(batch, r), append(cursors, entry.Cursor)
		}
		if err == nil {
			err = record.GetAll(ctx, store, batch)
		}
		if err != nil {
			return page, err
		}
		for i, r := range batch {
			if len(page.Records) == size {
				return page, nil
			}
			if page.Cursor, scanned = cursors[i], scanned+1; r.Header().Exists() && keep(r) {
				page.Records = append(page.Records, r)
			}
		}
	}
	if !more {
		page.Cursor = ""
	}
	return page, err
}
