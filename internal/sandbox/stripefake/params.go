package stripefake

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Stripe's limits on what an app sends.
const (
	maxLineItems     = 100
	maxQuantity      = 999_999
	maxAmount        = 99_999_999
	maxReference     = 200
	maxTrialDays     = 730
	maxMetadataKeys  = 50
	maxMetadataKey   = 40
	maxMetadataValue = 500
)

// params holds a request's parameters, in Stripe's bracket notation. A method that
// finds a fault in them refuses the request; see refuse.
type params url.Values

func (p params) get(name string) string { return url.Values(p).Get(name) }
func (p params) has(name string) bool   { return url.Values(p).Has(name) }

// under returns the parameters name[KEY]…, as KEY….
func (p params) under(name string) params {
	inner := params{}
	for field, values := range p {
		if rest, ok := strings.CutPrefix(field, name+"["); ok {
			inner[strings.Replace(rest, "]", "", 1)] = values
		}
	}
	return inner
}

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
	return slices.DeleteFunc(values, func(value string) bool { return value == "" })
}

// elements returns the names of an array's objects: name[0], name[1] and so on.
func (p params) elements(name string) (names []string) {
	for i := 0; ; i++ {
		element := fmt.Sprintf("%s[%d]", name, i)
		if len(p.under(element)) == 0 {
			return names
		}
		if i == maxLineItems {
			refuse(badRequest("", name, "You may pass at most %d %s.", maxLineItems, name))
		}
		names = append(names, element)
	}
}

var subscript = regexp.MustCompile(`\[\d+\]`)

// only refuses any parameter but expand, those named and what is inside them. A name stands for
// an array's elements with [], as in items[][price]. Stripe may well have what is refused.
func (p params) only(names ...string) {
	for _, key := range slices.Sorted(maps.Keys(p)) {
		if base, _, _ := strings.Cut(key, "["); base == "expand" || slices.Contains(names, base) {
			continue
		}
		general := subscript.ReplaceAllString(key, "[]")
		if !slices.ContainsFunc(names, func(name string) bool { return general == name || strings.HasPrefix(general, name+"[") }) {
			refuse(badRequest("parameter_unknown", key, "The sandbox does not have the parameter %s here. It has: %s.",
				key, strings.Join(append(names, "expand"), ", ")))
		}
	}
}

// within returns the names of some parameters inside another.
func within(outer string, names ...string) []string {
	return convert(names, func(name string) string { return nested(outer, name) })
}

// nested returns the name of a parameter inside another, or at the top if outer is empty.
func nested(outer, name string) string {
	if outer == "" {
		return name
	}
	first, rest, deeper := strings.Cut(name, "[")
	if deeper {
		rest = "[" + rest
	}
	return outer + "[" + first + "]" + rest
}

// allows reports whether the filter name is absent or equals value.
func (p params) allows(name, value string) bool { return !p.has(name) || p.get(name) == value }

// oneOf returns the value of name, which is absent or among those given.
func (p params) oneOf(name string, values ...string) string {
	if p.has(name) && !slices.Contains(values, p.get(name)) {
		refuse(badRequest("", name, "Invalid %s: must be one of %s", name, strings.Join(values, ", ")))
	}
	return p.get(name)
}

// limitedTo is oneOf for a parameter that has more values at Stripe.
func (p params) limitedTo(name string, values ...string) string {
	if p.has(name) && !slices.Contains(values, p.get(name)) {
		refuse(badRequest("", name, "The sandbox does not have %s=%s. It has: %s.", name, p.get(name), strings.Join(values, ", ")))
	}
	return p.get(name)
}

// flag returns a boolean, or otherwise if it is absent. Some versions of the SDK for Python capitalise it.
func (p params) flag(name string, otherwise bool) bool {
	if !p.has(name) {
		return otherwise
	}
	value, err := strconv.ParseBool(p.get(name))
	if err != nil {
		refuse(badRequest("", name, "Invalid boolean: %s", p.get(name)))
	}
	return value
}

// text returns a parameter, or otherwise if it is absent.
func (p params) text(name, otherwise string) string {
	if !p.has(name) {
		return otherwise
	}
	return p.get(name)
}

func (p params) require(name string) string {
	if p.get(name) == "" {
		refuse(missing(name))
	}
	return p.get(name)
}

// integer returns a parameter that lies between least and most, or 0 if it is absent.
func (p params) integer(name string, least, most int64) int64 {
	n, err := strconv.ParseInt(p.get(name), 10, 64)
	if p.has(name) && (err != nil || n < least || n > most) {
		refuse(badRequest("parameter_invalid_integer", name, "Invalid %s: must be a whole number from %d to %d.", name, least, most))
	}
	return n
}

// webURL returns a parameter that is absent, or somewhere that a browser can be sent.
func (p params) webURL(name string) string {
	if u, err := url.Parse(p.get(name)); p.has(name) && (err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https")) {
		refuse(badRequest("url_invalid", name, "Invalid URL: %s must start with http:// or https://.", name))
	}
	return p.get(name)
}

// merged returns old with the entries name[KEY]. An empty value removes its key, and an empty name all of them.
func (p params) merged(name string, old metadata) metadata {
	if p.has(name) {
		old = nil
	}
	entries := p.under(name)
	for key := range entries {
		old = old.with(key, entries.get(key))
		if len([]rune(key)) > maxMetadataKey || len([]rune(entries.get(key))) > maxMetadataValue || len(old) > maxMetadataKeys {
			refuse(badRequest("", name, "Invalid %s: it can have %d keys of up to %d characters, with values of up to %d.",
				name, maxMetadataKeys, maxMetadataKey, maxMetadataValue))
		}
	}
	return old
}

// referenced returns the object that a parameter names, or nil if it is absent or empty.
func referenced[T object](s *Stripe, p params, name string) T {
	id := p.get(name)
	o, ok := s.objects[id].(T)
	if c, isCustomer := any(o).(*customer); id != "" && (!ok || isCustomer && c.deleted) {
		refuse(badRequest("resource_missing", name, "No such %s: '%s'", kindOf(o), id))
	}
	return o
}

// required is referenced for a parameter that must be there.
func required[T object](s *Stripe, p params, name string) T {
	p.require(name)
	return referenced[T](s, p, name)
}
