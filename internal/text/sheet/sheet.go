// Package sheet writes CSV that a spreadsheet opens as it was meant.
package sheet

import (
	"regexp"
	"strings"

	"github.com/paidup-dev/paidup/internal/text/prose"
)

const (
	// Start is the byte order mark, without which Excel does not read a file as UTF-8.
	Start = "\uFEFF"
	// EndOfRow is as RFC 4180 has it.
	EndOfRow = "\r\n"
)

var (
	// plain is how text starts that is no formula or number: with a letter, or as a UUID.
	plain = regexp.MustCompile(`^(\pL|[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$)`)
	// converted starts with a letter, and is still taken for a truth value or a date.
	converted = regexp.MustCompile(`(?i)^(true|false|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ ./-]*\d[\d ,./:-]*)\s*$`)
)

// Text makes a cell that stays text. One that a spreadsheet would run as a formula, or turn into a number
// or a date, gets an apostrophe in front. The cell is always quoted, which encoding/csv cannot do:
// where the separator is a semicolon, an unquoted one would start a new cell.
func Text(text string) string {
	if text == "" {
		return ""
	}
	if text = prose.Escape(text); needsMark(text) {
		text = "'" + text
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
}

// Unmarked is the text of a cell that was marked to stay text: with Text's apostrophe, or as the formula ="007".
func Unmarked(cell string) string {
	if text, marked := strings.CutPrefix(cell, "'"); marked && text != "" && needsMark(text) {
		return text
	}
	if text, formula := strings.CutPrefix(cell, `="`); formula && strings.HasSuffix(text, `"`) {
		return text[:len(text)-1]
	}
	return cell
}

func needsMark(text string) bool { return !plain.MatchString(text) || converted.MatchString(text) }
