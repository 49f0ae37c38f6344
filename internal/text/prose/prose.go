// Package prose words dates, counts and messages the same way for the command and the console.
package prose

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Day writes "4 Feb 2027".
func Day(t entitlement.Time) string { return t.UTC().Format("2 Jan 2006") }

// Until writes "until 4 Feb 2027" or "for good".
func Until(t entitlement.Time) string {
	if t == entitlement.Forever {
		return "for good"
	}
	return "until " + Day(t)
}

// Count writes "1 event" or "2 events".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Words spells a stored name, such as past_due, for reading.
func Words[Name ~string](name Name) string { return strings.ReplaceAll(string(name), "_", " ") }

// Sentence dresses an error's text to stand alone. One that opens with an id keeps its spelling.
func Sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if word, _, _ := strings.Cut(text, " "); size > 0 && word != "paidup" && !strings.Contains(word, "_") {
		text = string(unicode.ToUpper(first)) + text[size:]
	}
	return strings.TrimSuffix(text, ".") + "."
}
