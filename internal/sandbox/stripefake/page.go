package stripefake

import (
	"cmp"
	"math"
	"slices"
)

// Stripe's page sizes. A list that is embedded in an object has the default size.
const (
	defaultLimit = 10
	maxLimit     = 100
)

type listJSON struct {
	Object  string `json:"object"`
	Data    []any  `json:"data"`
	HasMore bool   `json:"has_more"`
	URL     string `json:"url"`
}

// query is a request for one page of a list.
type query struct {
	params
	url      string
	kind     kind
	limit    int
	cursor   string
	backward bool      // the cursor is ending_before
	from, to position  // the range of created, from included and to excluded
	expand   expansion // for each element
}

// embedded returns the query for a list that is a field of an object.
func embedded(url string, x expansion) query {
	return query{url: url, limit: defaultLimit, to: position{created: math.MaxInt64}, expand: x["data"]}
}

func (s *Stripe) parseQuery(url string, p params, k kind, filters []string) query {
	p.only(append([]string{"limit", "starting_after", "ending_before"}, filters...)...)
	q := embedded(url, s.parseExpansion(p, listOf(k)))
	q.params, q.kind, q.cursor = p, k, p.get("starting_after")
	if p.has("ending_before") {
		if q.cursor != "" {
			refuse(badRequest("parameters_exclusive", "", "You may only specify one of these parameters: ending_before, starting_after."))
		}
		q.cursor, q.backward = p.get("ending_before"), true
	}
	q.limit = int(cmp.Or(p.integer("limit", 1, maxLimit), defaultLimit))
	q.parseCreated()
	return q
}

// covers reports whether an object was created in the query's range.
func (q *query) covers(o object) bool {
	return o.head().compare(q.from) >= 0 && o.head().compare(q.to) < 0
}

func (q *query) parseCreated() {
	for _, name := range []string{"created", "created[gt]", "created[gte]", "created[lt]", "created[lte]"} {
		if !q.has(name) {
			continue
		}
		at := q.integer(name, math.MinInt64, math.MaxInt64-1)
		switch name {
		case "created[gt]":
			q.notBefore(position{created: at + 1})
		case "created[gte]":
			q.notBefore(position{created: at})
		case "created[lt]":
			q.before(position{created: at})
		case "created[lte]":
			q.before(position{created: at + 1})
		default:
			q.notBefore(position{created: at})
			q.before(position{created: at + 1})
		}
	}
}

func (q *query) notBefore(p position) {
	if p.compare(q.from) > 0 {
		q.from = p
	}
}

func (q *query) before(p position) {
	if p.compare(q.to) < 0 {
		q.to = p
	}
}

func (q *query) badCursor() *apiError {
	param := "starting_after"
	if q.backward {
		param = "ending_before"
	}
	return badRequest("resource_missing", param, "No such %s: '%s'", q.kind, q.cursor)
}

// page answers q, newest first, from the objects in sources that keep accepts.
// A nil keep accepts all. The cursor need not be in the list any longer.
func page[T object](s *Stripe, q query, keep func(T) bool, sources ...*index[T]) listJSON {
	if s.faults.otherAccount {
		sources = nil
	}
	if q.cursor != "" {
		o, ok := s.objects[q.cursor].(T)
		switch {
		case !ok:
			refuse(q.badCursor())
		case q.backward:
			q.notBefore(position{o.head().created, o.head().sequence + 1})
		default:
			q.before(o.head().position)
		}
	}
	return merge(s, q, keep, sources...)
}

// merge reads at most one page and one object more from each source.
func merge[T object](s *Stripe, q query, keep func(T) bool, sources ...*index[T]) listJSON {
	var found []T
	for _, source := range sources {
		if source == nil {
			continue
		}
		scan, enough := source.before(q.to), len(found)+q.limit+1
		if q.backward {
			scan = source.from(q.from)
		}
		for o := range scan {
			if len(found) == enough || !q.covers(o) {
				break
			}
			if keep == nil || keep(o) {
				found = append(found, o)
			}
		}
	}
	slices.SortFunc(found, func(a, b T) int { return b.head().compare(a.head().position) })
	return cut(q, found, func(o T) any { return s.render(o, q.expand) })
}

// pageOf answers q from elements that keep their own order, such as an invoice's lines.
func pageOf[T any](q query, elements []T, id func(T) string, wire func(T) any) listJSON {
	if q.cursor != "" {
		switch i := slices.IndexFunc(elements, func(e T) bool { return id(e) == q.cursor }); {
		case i < 0:
			refuse(q.badCursor())
		case q.backward:
			elements = elements[:i]
		default:
			elements = elements[i+1:]
		}
	}
	return cut(q, elements, wire)
}

// cut returns the page of elements that is nearest to the cursor.
func cut[T any](q query, elements []T, wire func(T) any) listJSON {
	list := listJSON{Object: "list", HasMore: len(elements) > q.limit, URL: q.url}
	switch {
	case list.HasMore && q.backward:
		elements = elements[len(elements)-q.limit:]
	case list.HasMore:
		elements = elements[:q.limit]
	}
	list.Data = make([]any, len(elements))
	for i, e := range elements {
		list.Data[i] = wire(e)
	}
	return list
}
