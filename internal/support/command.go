package support

import (
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/paidup-dev/paidup/internal/text/prose"
)

// command writes a paidup command line in which each argument stays one word of text.
func command(words ...string) string {
	line := "paidup"
	for _, word := range words {
		line += " " + shellWord(word)
	}
	return line
}

// shellWord quotes a word. One that cannot be printed as it is goes in $'…', byte by byte,
// so that the command that is shown still names the same account.
func shellWord(word string) string {
	if !strings.ContainsFunc(word, prose.Unprintable) {
		return shellescape.Quote(word)
	}
	var out strings.Builder
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' || b == '!' {
			fmt.Fprintf(&out, `\%03o`, b)
		} else {
			out.WriteByte(b)
		}
	}
	return "$'" + out.String() + "'"
}
