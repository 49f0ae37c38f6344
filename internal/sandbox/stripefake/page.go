package stripefake

import (
	"math"
	"slices"
	"strconv"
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

func (s *Stripe) parseQuery(url string, p params, k kind, filters []string) (query, *apiError) {
	if err := p.only(append([]string{"limit", "starting_after", "ending_before"}, filters...)...); err != nil {
		return query{}, err
	}
	x, err := s.parseExpansion(p, listOf(k))
	if err != nil {
		return query{}, err
	}
	q := embedded(url, x)
	q.params, q.kind, q.cursor = p, k, p.get("starting_after")
	if p.has("ending_before") {
		if q.cursor != "" {
			return q, badRequest("parameters_exclusive", "", "You may only specify one of these parameters: ending_before, starting_after.")
		}
		q.cursor, q.backward = p.get("ending_before"), true
	}
	if p.has("limit") {
		if q.limit, _ = strconv.Atoi(p.get("limit")); q.limit < 1 || q.limit > maxLimit {
			return q, badRequest("parameter_invalid_integer", "limit", "Invalid limit: must be between 1 and %d.", maxLimit)
		}
	}
	err = q.parseCreated()
	return q, err
}

func (q *query) parseCreated() *apiError {
	for _, name := range []string{"created", "created[gt]", "created[gte]", "created[lt]", "created[lte]"} {
		if !q.has(name) {
			continue
		}
		at, err := strconv.ParseInt(q.get(name), 10, 63) // 63 bits leave room for at+1
		if err != nil {
			return badRequest("parameter_invalid_integer", name, "Invalid integer: %s", q.get(name))
		}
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
	return nil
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
func page[T object](s *Stripe, q query, keep func(T) bool, sources ...*index[T]) (listJSON, *apiError) {
	if s.faults.otherAccount {
		sources = nil
	}
	if q.cursor != "" {
		o, ok := s.objects[q.cursor].(T)
		switch {
		case !ok:
			return listJSON{}, q.badCursor()
		case q.backward:
			q.notBefore(position{o.head().created, o.head().sequence + 1})
		default:
			q.before(o.head().position)
		}
	}
	return merge(s, q, keep, sources...), nil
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
			if at := o.head().position; len(found) == enough || at.compare(q.from) < 0 || at.compare(q.to) >= 0 {
				break
			}
			if keep == nil || keep(o) {
				found = append(found, o)
			}
		}
	}
	slices.SortFunc(found, func(a, b T) int { return b.head().compare(a.head().position) })
	return cut(q, found, func(o T) any { return o.wire(s, q.expand) })
}

// pageOf answers q from elements that keep their own order, such as an invoice's lines.
func pageOf[T any](q query, elements []T, id func(T) string, wire func(T) any) (listJSON, *apiError) {
	if q.cursor != "" {
		switch i := slices.IndexFunc(elements, func(e T) bool { return id(e) == q.cursor }); {
		case i < 0:
			return listJSON{}, q.badCursor()
		case q.backward:
			elements = elements[:i]
		default:
			elements = elements[i+1:]
		}
	}
	return cut(q, elements, wire), nil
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
