package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// Account ids, reasons, names and Stripe's messages can hold anything. Everything that the command prints
// passes through this file, so that none of them can start a line or drive the terminal.

// lines is an argument to say or note that is meant to span lines.
type lines []string

// sprintf is fmt.Sprintf with every argument escaped: only the format, or lines, can start a line.
func sprintf(format string, args ...any) string {
	if false {
		_ = fmt.Sprintf(format, args...) // This is how go vet learns to check the callers' formats.
	}
	safe := make([]any, len(args))
	for i, arg := range args {
		safe[i] = escaped{arg}
	}
	return fmt.Sprintf(format, safe...)
}

type escaped struct{ value any }

// Format implements fmt.Formatter.
func (e escaped) Format(state fmt.State, verb rune) {
	all, many := e.value.(lines)
	if !many {
		all = lines{fmt.Sprintf(fmt.FormatString(state, verb), e.value)}
	}
	for i, line := range all {
		if i > 0 {
			_, _ = io.WriteString(state, "\n")
		}
		_, _ = io.WriteString(state, prose.Escape(line))
	}
}

// document prints a file's text: exactly into a pipe or a file, and escaped on a terminal.
func (s *session) document(text string) {
	if _, is := terminal(s.Stdout); is {
		text = sprintf("%s", lines(strings.Split(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(text), "\n")))
	}
	_, _ = io.WriteString(s.Stdout, text)
}

// writeJSON prints a value with \u escapes for the unprintable characters that encoding/json leaves raw.
func writeJSON[T any](w io.Writer, value T, indent string) error {
	var encoded, out bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", indent)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Errorf("write the result as JSON: %w", err)
	}
	for _, r := range encoded.String() {
		if r == '\n' || !prose.Unprintable(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	_, err := out.WriteTo(w)
	return err
}

// errorLines splits an error's text where its author broke it: beside a %w, as in "%w\nTry again",
// between joined errors, and between a file's mistakes. Any other newline came from a value, and stays inside its line.
func errorLines(err error) lines {
	text := err.Error()
	switch err := err.(type) { //nolint:errorlint // It walks the chain itself.
	case catalog.Mistakes, *input.Mistakes:
		return strings.Split(text, "\n")
	case interface{ Unwrap() error }:
		return linesAround(text, err.Unwrap())
	case interface{ Unwrap() []error }:
		return linesAround(text, err.Unwrap()...)
	}
	return lines{text}
}

// linesAround is errorLines for a text that quotes the wrapped errors in order.
func linesAround(text string, wrapped ...error) lines {
	all := lines{""}
	extend := func(more ...string) {
		all[len(all)-1] += more[0]
		all = append(all, more[1:]...)
	}
	for _, err := range wrapped {
		if err == nil {
			continue
		}
		before, after, found := strings.Cut(text, err.Error())
		if !found {
			continue
		}
		if head, broken := strings.CutSuffix(before, "\n"); broken {
			extend(head, "")
		} else {
			extend(before)
		}
		extend(errorLines(err)...)
		text = after
	}
	if strings.HasPrefix(text, "\n") {
		extend(strings.Split(text, "\n")...)
	} else {
		extend(text)
	}
	return all
}
