package csvfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxPreamble is how many lines that are not empty may come above the header:
// more than any title takes, and few enough to try each with every separator.
const maxPreamble = 50

// layout is the columns of one kind of file. Any others are passed over.
type layout struct {
	// needs lists what the header must name: one column from each group.
	needs    [][]string
	optional []string
	// mistaken gives, for a column, the names that people give it instead. Passing over one would change what its rows mean.
	mistaken map[string][]string
}

// header says how the rows are laid out.
type header struct {
	// text is the file from the header on, and above counts the lines before it.
	text      string
	above     int
	separator rune
	// names holds every column's name, as nameOf spells it, and places numbers the layout's from 0.
	names  []string
	places map[string]int
	// unread lists the other columns, as the file spells them.
	unread []string
}

// findHeader looks for the first line that names the columns needed. The separator is
// whichever splits it so, which makes Excel's sep= line one more title.
func (l layout) findHeader(text string) (header, error) {
	var first string
	above, tried := 0, 0
	for line := range strings.Lines(text) {
		if content := trim(line); content != "" {
			for _, separator := range ",;\t|" {
				h := header{text: text, above: above, separator: separator}
				if found, err := l.readColumns(&h); found {
					return h, mistakeOn(above+1, err)
				}
			}
			if tried++; tried == 1 {
				first = content
			} else if tried > maxPreamble {
				break
			}
		}
		text, above = text[len(line):], above+1
	}
	var groups []string
	for _, group := range l.needs {
		groups = append(groups, strings.Join(group, " or "))
	}
	switch needed := strings.Join(groups, " and "); {
	case first == "":
		return header{}, fmt.Errorf("the file is empty; it needs a header with the columns %s, and rows under it", needed)
	case !utf8.ValidString(first) || strings.ContainsRune(first, 0):
		return header{}, errors.New("the file is not UTF-8 text; save it as CSV UTF-8")
	default:
		return header{}, fmt.Errorf("no header names the columns %s, separated by a comma, semicolon or tab; the file begins %.80q", needed, first)
	}
}

// readColumns reports whether h.text begins with the header, and places its columns.
func (l layout) readColumns(h *header) (found bool, problem error) {
	cells, malformed := newReader(h.text[:min(len(h.text), MaxLineLength)], h.separator).Read()
	known := append(slices.Concat(l.needs...), l.optional...)
	h.places = map[string]int{}
	for i, cell := range cells {
		h.names = append(h.names, nameOf(cell))
		switch at := slices.IndexFunc(known, func(column string) bool { return nameOf(column) == h.names[i] }); {
		case at >= 0 && h.has(known[at]):
			problem = fmt.Errorf("the header names %s twice; remove or rename one of the columns", known[at])
		case at >= 0:
			h.places[known[at]] = i
		case h.names[i] != "":
			h.unread = append(h.unread, trim(cell))
		}
	}
	if slices.ContainsFunc(l.needs, func(group []string) bool { return !slices.ContainsFunc(group, h.has) }) {
		return false, nil
	} else if malformed != nil {
		return true, errBadQuote
	}
	for _, name := range h.unread {
		for _, column := range known {
			if !h.has(column) && slices.Contains(l.mistaken[column], nameOf(name)) {
				return true, fmt.Errorf("the column %q would not be read; name it %s if that is what it holds, or else remove it", name, column)
			}
		}
	}
	return true, problem
}

func (h *header) has(column string) bool {
	_, has := h.places[column]
	return has
}

func (h *header) isRepeatedBy(cells []string) bool {
	return slices.EqualFunc(cells, h.names, func(cell, name string) bool { return nameOf(cell) == name })
}

var wordBreaks = strings.NewReplacer("_", " ", "-", " ")

// nameOf spells "Stripe ID" and "stripe_id" alike.
func nameOf(cell string) string {
	return strings.Join(strings.Fields(wordBreaks.Replace(strings.ToLower(trim(cell)))), "")
}
