// Package shell writes the paidup command lines that a diagnosis or a finding suggests.
// Each is safe to paste into bash or zsh once any word in capitals is filled in.
package shell

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// Command writes a paidup command line in which each argument stays one word of text.
func Command(words ...string) string {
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

// operands keeps an account id that starts with a hyphen from being read as a flag.
func operands(words ...string) []string {
	if slices.ContainsFunc(words, func(w string) bool { return strings.HasPrefix(w, "-") }) {
		return append([]string{"--"}, words...)
	}
	return words
}

// AnyAccount stands in a command for an account id that is left to fill in.
const AnyAccount = "ACCOUNT"

// Push replaces the catalogue.
const Push = "paidup catalog push FILE"

// Link gives a customer or a purchase to an account, which is left to fill in if it is empty.
func Link(stripeID string, account entitlement.AccountID) string {
	return Command(append([]string{"link"}, operands(stripeID, cmp.Or(string(account), AnyAccount))...)...)
}

// Explain explains an id.
func Explain(id string) string {
	return Command(append([]string{"explain"}, operands(id)...)...)
}

// Grant gives an account a plan, on the terms that the flags say. An account that is empty is left to fill in.
func Grant(account entitlement.AccountID, plan string, flags ...string) string {
	return Command(slices.Concat([]string{"grant"}, flags, []string{"--reason", "REASON"}, operands(cmp.Or(string(account), AnyAccount), plan))...)
}
