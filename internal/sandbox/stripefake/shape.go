package stripefake

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// NewestVersion is the newest of Stripe's API versions that the stand-in knows of.
const NewestVersion = "2026-12-16.endive"

// reshapedOn is the version that moved periods to the items, and gave invoices and their lines a parent.
const reshapedOn = "2025-03-31"

// shape is the form in which objects are shown. Each object's wire method gives the
// lean form, and reshape translates that into the others.
type shape int

const (
	// lean is version 2023-10-16 with little more than paidup reads. Calls that need no socket
	// get it, and so do paidup's events, because the simulator spends most of its time on them.
	lean   shape = iota
	before       // every field of a version before reshapedOn
	since        // every field of a version since
)

var versionForm = regexp.MustCompile(`^\d{4}-\d\d-\d\d(\.[a-z]+)?(;.*)?$`)

// CheckVersion refuses what is not an API version.
func CheckVersion(version string) error {
	if !versionForm.MatchString(version) {
		return fmt.Errorf("%q is not an API version such as %s or %s", version, APIVersion, NewestVersion)
	}
	return nil
}

func shapeOf(version string) shape {
	if version < reshapedOn {
		return before
	}
	return since
}

// fields is a JSON object whose values are still encoded.
type fields map[string]json.RawMessage

func (f fields) set(name string, value any) { f[name] = encode(value) }

// move gives a field's value to another object, under a name.
func (f fields) move(name string, to fields, as string) {
	to[as] = f[name]
	delete(f, name)
}

func (f fields) drop(names ...string) {
	for _, name := range names {
		delete(f, name)
	}
}

// fill adds the defaults that f lacks, and returns it.
func (f fields) fill(defaults ...fields) fields {
	for _, each := range defaults {
		for name, value := range each {
			if f[name] == nil {
				f[name] = value
			}
		}
	}
	return f
}

// constants returns a JSON object's fields, and a null for each of the names, which spaces separate.
func constants(object, nulls string) fields {
	f := fieldsOf(json.RawMessage(object))
	for name := range strings.FieldsSeq(nulls) {
		f[name] = json.RawMessage("null")
	}
	return f
}

// translator is an object that has more to show, or shows it otherwise, outside the lean shape.
type translator interface {
	translate(s *Stripe, f fields, x expansion)
}

// render returns an object in the shape of the call that holds the lock.
func (s *Stripe) render(o object, x expansion) any {
	j := o.wire(s, x)
	if _, deleted := j.(deletedJSON); deleted || s.shape == lean {
		return j
	}
	return s.reshape(kindOf(o), j, func(f fields) {
		if t, ok := o.(translator); ok {
			t.translate(s, f, x)
		}
	})
}

// renderIn is render in another shape, with nothing expanded.
func (s *Stripe) renderIn(other shape, o object) any {
	defer func(own shape) { s.shape = own }(s.shape)
	s.shape = other
	return s.render(o, nil)
}

// reshape translates a lean form, and adds the fields that never vary in the stand-in.
func (s *Stripe) reshape(k kind, leanForm any, translate func(fields)) any {
	if s.shape == lean {
		return leanForm
	}
	f := fieldsOf(leanForm)
	translate(f)
	return s.outlined(k, f)
}

func (s *Stripe) outlined(k kind, f fields) fields {
	if s.shape == since {
		return f.fill(outlines[k].always, outlines[k].since)
	}
	return f.fill(outlines[k].always, outlines[k].before)
}
