package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// maxExcerpt is in characters, and keeps an excerpt to about one terminal line.
const maxExcerpt = 120

// Mistake is one thing wrong with a catalogue.
type Mistake struct {
	// File is the name that Parse was given.
	File string `json:"-"`
	// Line counts from 1. It is 0 for a mistake in the file as a whole.
	Line    int    `json:"line"`
	Message string `json:"message"`
	Excerpt string `json:"excerpt"`
}

// Mistakes is everything wrong with a catalogue, in order of line.
type Mistakes []Mistake

// Error lists each mistake as file:line: message, with its excerpt beneath.
func (ms Mistakes) Error() string {
	var lines []string
	for _, m := range ms {
		place := visible(m.File)
		if m.Line > 0 {
			place = fmt.Sprintf("%s:%d", place, m.Line)
		}
		lines = append(lines, place+": "+m.Message)
		if m.Excerpt != "" {
			lines = append(lines, "    "+m.Excerpt)
		}
	}
	return strings.Join(lines, "\n")
}

// report gathers the mistakes in one file.
type report struct {
	file  string
	lines []string
	found Mistakes
}

func (r *report) add(line int, format string, args ...any) {
	r.found = append(r.found, Mistake{File: r.file, Line: line, Message: fmt.Sprintf(format, args...)})
}

// mistakes orders what was found and adds the excerpts. A mistake under an
// anchor is met once for each alias, and listed once.
func (r *report) mistakes() Mistakes {
	slices.SortFunc(r.found, func(a, b Mistake) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	found := slices.Compact(r.found)
	for i, m := range found {
		found[i].Message = visible(m.Message)
		if m.Line > 0 && m.Line <= len(r.lines) {
			found[i].Excerpt = oneLine(r.lines[m.Line-1])
			if strings.ContainsFunc(found[i].Excerpt, specialSpace) {
				found[i].Message += " (the line has a special space, as text pasted from a web page can; retype its spaces)"
			}
		}
	}
	return found
}

// specialSpace reports whether r looks like a space and is not one to YAML.
func specialSpace(r rune) bool { return r > unicode.MaxASCII && unicode.IsSpace(r) }

// oneLine makes any text fit to show on one line of a terminal or a comment.
func oneLine(text string) string {
	text = strings.TrimSpace(text)
	short := fmt.Sprintf("%.*s", maxExcerpt, text)
	if len(short) < len(text) {
		short += "…"
	}
	return strings.TrimSpace(visible(short))
}

func visible(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}

// choices words a hint for a word that is none of the known ones.
func choices(word string, known []string) string {
	// Two slips of the finger still leave a word recognisable.
	best, least := "", 3
	for _, candidate := range known {
		if d := distance(word, candidate); d < least {
			best, least = candidate, d
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %s?", best)
	}
	last := len(known) - 1
	return fmt.Sprintf("use %s or %s", strings.Join(known[:last], ", "), known[last])
}

// distance counts the bytes to add, drop or change to turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
