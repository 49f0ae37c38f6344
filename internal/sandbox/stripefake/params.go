package stripefake

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// params holds a request's parameters, in Stripe's bracket notation.
type params url.Values

func (p params) get(name string) string { return url.Values(p).Get(name) }
func (p params) has(name string) bool   { return url.Values(p).Has(name) }

// array returns the values of name[0], name[1] and so on, or of name[].
func (p params) array(name string) []string {
	var keys []string
	for key := range p {
		if base, _, _ := strings.Cut(key, "["); base == name {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	var values []string
	for _, key := range keys {
		values = append(values, p[key]...)
	}
	return values
}

// only refuses any parameter but expand and those named.
func (p params) only(names ...string) *apiError {
	for _, key := range slices.Sorted(maps.Keys(p)) {
		if base, _, _ := strings.Cut(key, "["); base != "expand" && !slices.Contains(names, base) {
			return badRequest("parameter_unknown", base, "Received unknown parameter: %s", base)
		}
	}
	return nil
}

// allows reports whether the filter name is absent or equals value.
func (p params) allows(name, value string) bool { return !p.has(name) || p.get(name) == value }

// oneOf refuses a value of name that is not among those given.
func (p params) oneOf(name string, values ...string) *apiError {
	if p.has(name) && !slices.Contains(values, p.get(name)) {
		return badRequest("", name, "Invalid %s: must be one of %s", name, strings.Join(values, ", "))
	}
	return nil
}
