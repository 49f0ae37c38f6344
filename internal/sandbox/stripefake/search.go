package stripefake

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// searchClause is one clause of Stripe's query language, and what joins it to the next: an exact match
// or a substring, perhaps negated, on a field or a metadata key. Comparisons of numbers are not in it.
var searchClause = regexp.MustCompile(`^(-?)(?:(\w+)|metadata\[["']([^"']+)["']\]) ?([:~]) ?(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|(null))(?:\s+(AND|OR)\s+|\s+|$)`)

var searchEscape = regexp.MustCompile(`\\(.)`)

// maxClauses is Stripe's limit.
const maxClauses = 10

// searches lists, for each kind that can be searched, a page of the objects that match.
var searches = map[kind]func(*Stripe, query) listJSON{
	kindCustomer: func(s *Stripe, q query) listJSON {
		return matching(s, q, &s.customers, func(c *customer) metadata { return c.metadata }, map[string]func(*customer) string{
			"email": func(c *customer) string { return c.email },
			"name":  func(c *customer) string { return c.name },
			"phone": func(c *customer) string { return c.phone },
		})
	},
	kindInvoice: func(s *Stripe, q query) listJSON {
		var all index[*invoice]
		for _, o := range s.objects {
			if inv, is := o.(*invoice); is && inv.status != invoiceDraft {
				all.add(inv)
			}
		}
		return matching(s, q, &all, func(inv *invoice) metadata { return inv.metadata }, map[string]func(*invoice) string{
			"number": func(inv *invoice) string { return "INV-" + strings.TrimPrefix(inv.id, "in_") },
			"status": func(inv *invoice) string { return inv.status },
		})
	},
	kindProduct: func(s *Stripe, q query) listJSON {
		return matching(s, q, &s.products, func(p *product) metadata { return p.metadata }, map[string]func(*product) string{
			"active":      func(p *product) string { return strconv.FormatBool(!p.archived) },
			"name":        func(p *product) string { return p.name },
			"description": func(p *product) string { return p.description },
		})
	},
	kindPrice: func(s *Stripe, q query) listJSON {
		return matching(s, q, &s.prices, func(p *price) metadata { return p.metadata }, map[string]func(*price) string{
			"active":     func(p *price) string { return strconv.FormatBool(!p.archived) },
			"currency":   func(p *price) string { return p.currency },
			"lookup_key": func(p *price) string { return p.lookupKey },
			"product":    func(p *price) string { return p.product.id },
			"type":       (*price).priceType,
		})
	},
}

type searchJSON struct {
	listJSON
	NextPage *string `json:"next_page"`
}

// SetSearchLag hides objects from search until they are d old. Stripe's can lag by an hour.
func (s *Stripe) SetSearchLag(d time.Duration) {
	s.lock()
	defer s.mu.Unlock()
	s.faults.searchLag = int64(d / time.Second)
}

func (s *Stripe) search(url string, p params, k kind) searchJSON {
	p.only("query", "limit", "page")
	q := s.parseQuery(url, p, k, []string{"query", "page"})
	q.cursor = p.get("page")
	found := searchJSON{listJSON: searches[k](s, q)}
	found.Object = "search_result"
	if found.HasMore {
		found.NextPage = new(strings.Trim(string(fieldsOf(found.Data[len(found.Data)-1])["id"]), `"`))
	}
	return found
}

// matching matches in any letter case, as Stripe's search does and its email filter does not.
func matching[T object](s *Stripe, q query, all *index[T], notes func(T) metadata, readers map[string]func(T) string) listJSON {
	var clauses []func(T) bool
	joiners := map[bool]bool{} // by whether it is OR
	for rest := strings.TrimSpace(q.require("query")); rest != "" || clauses == nil; {
		part := searchClause.FindStringSubmatch(rest)
		if part == nil || part[2] != "" && readers[part[2]] == nil {
			refuse(badRequest("", "query", `The sandbox does not have this search. It has FIELD:"VALUE", FIELD~"PART" and FIELD:null, with -, AND or OR, `+
				`where FIELD is metadata["KEY"] or one of: %s.`, strings.Join(slices.Sorted(maps.Keys(readers)), ", ")))
		}
		read, value := readers[part[2]], strings.ToLower(searchEscape.ReplaceAllString(part[5]+part[6], "$1"))
		if read == nil {
			read = func(o T) string { return notes(o)[part[3]] }
		}
		clauses = append(clauses, func(o T) bool {
			field := strings.ToLower(read(o))
			return (field == value || part[4] == "~" && strings.Contains(field, value)) != (part[1] == "-")
		})
		if rest = rest[len(part[0]):]; rest != "" {
			joiners[part[8] == "OR"] = true
		}
		if len(joiners) > 1 || len(clauses) > maxClauses {
			refuse(badRequest("", "query", "A query can have %d clauses, and cannot have both AND and OR.", maxClauses))
		}
	}
	either := joiners[true]
	return page(s, q, func(o T) bool {
		decided := slices.ContainsFunc(clauses, func(holds func(T) bool) bool { return holds(o) == either })
		return decided == either && (s.faults.searchLag == 0 || o.head().created+s.faults.searchLag <= s.now)
	}, all)
}
