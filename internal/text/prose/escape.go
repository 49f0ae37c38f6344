package prose

import (
	"strconv"
	"strings"
	"unicode"
)

// Unprintable reports whether r would drive a terminal, start a line, or reorder or hide text.
// The two joiners are let through, since Persian, Indic scripts and emoji are spelt with them.
func Unprintable(r rune) bool {
	return r != '\u200c' && r != '\u200d' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

// Escape keeps any text to one line that shows what it holds, by writing unprintable characters as \n or \u202e.
// A byte that is not UTF-8 becomes U+FFFD.
func Escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		if Unprintable(r) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
