package stripefake

import (
	"regexp"
	"strings"
	"time"
)

// searchClause is the part of Stripe's query language that the stand-in has: one
// exact match, on the email or on a metadata key.
var searchClause = regexp.MustCompile(`^(?:email|metadata\[["']([^"']+)["']\]):(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)')$`)

var searchEscape = regexp.MustCompile(`\\(.)`)

type searchJSON struct {
	listJSON
	NextPage *string `json:"next_page"`
}

// SetSearchLag hides customers from search until they are d old. Stripe's can lag by an hour.
func (s *Stripe) SetSearchLag(d time.Duration) {
	s.lock()
	defer s.mu.Unlock()
	s.faults.searchLag = int64(d / time.Second)
}

// searchCustomers matches in any letter case, as Stripe's search does and its email filter does not.
func (s *Stripe) searchCustomers(url string, p params) (any, *apiError) {
	if err := p.only("query", "limit", "page"); err != nil {
		return nil, err
	}
	if !p.has("query") {
		return nil, missing("query")
	}
	clause := searchClause.FindStringSubmatch(strings.TrimSpace(p.get("query")))
	if clause == nil {
		return nil, badRequest("", "query", `The sandbox searches only by email:"VALUE" or metadata["KEY"]:"VALUE".`)
	}
	q, err := s.parseQuery(url, p, kindCustomer, []string{"query", "page"})
	if err != nil {
		return nil, err
	}
	q.cursor = p.get("page")
	key, value := clause[1], searchEscape.ReplaceAllString(clause[2]+clause[3], "$1")
	list, err := page(s, q, func(c *customer) bool {
		field := c.email
		if key != "" {
			field = c.metadata[key]
		}
		return field != "" && strings.EqualFold(field, value) && (s.faults.searchLag == 0 || c.created+s.faults.searchLag <= s.now)
	}, &s.customers)
	if err != nil {
		return nil, err
	}
	found := searchJSON{listJSON: list}
	found.Object = "search_result"
	if list.HasMore {
		last, _ := list.Data[len(list.Data)-1].(customerJSON)
		found.NextPage = &last.ID
	}
	return found, nil
}
