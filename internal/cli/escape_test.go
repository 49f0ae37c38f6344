package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// hostile tries to start a line in each way that there is, to clear the screen, and to reverse and hide text.
const hostile = "a\nFORGED\rFORGED\u0085\u2028\x1b[2J\u009b2J\u202e\u200b\x7f\U000e0041"

func TestNoValueCanForgeALineOrDriveTheTerminal(t *testing.T) {
	shop, options := sample.Shop(time.Now), local.Options{Catalog: new(sample.Catalog())}
	if err := local.ServeStandIn(t.Context(), shop, sample.WebhookSecret, &options); err != nil {
		t.Fatal(err)
	}
	in, err := local.New(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	env := map[string]string{}
	for _, line := range in.Settings.Env() {
		name, value, _ := strings.Cut(line, "=")
		env[name] = value
	}
	bought := shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Unmapped), ClientReferenceID: "ann"})
	for _, args := range [][]string{
		{"sync", bought.Subscription, "--" + hostile},
		{"link", bought.Subscription, hostile, "--reason", hostile},
		{"grant", hostile, "pro", "--for", "1d", "--reason", hostile, "--evidence", hostile},
		{"grant", "ann", hostile, "--for", "1d", "--reason", "x"},
		{"explain", hostile}, {"explain", bought.Subscription}, {"check", hostile, hostile}, {"sync", hostile},
		{"audit"}, {"export", hostile}, {"erase", hostile},
		{"events", "dismiss", hostile, "--reason", "x"}, {"keys", "revoke", hostile},
		{"catalog", "check", hostile}, {"link", "--file", hostile}, {hostile},
	} {
		for _, args := range [][]string{args, append([]string{"--json"}, args...)} {
			var out bytes.Buffer
			Run(t.Context(), Process{strings.NewReader(""), &out, &out, func(name string) string { return env[name] }}, args)
			if text := out.String(); strings.Contains(text, "\nFORGED") || strings.ContainsAny(text, "\r\u0085\u2028\x1b\u009b\u202e\u200b\x7f\U000e0041") {
				t.Errorf("%q printed %q", args, text)
			} else if !strings.Contains(text, "FORGED") {
				t.Errorf("%q did not print the value, so it tests nothing: %q", args, text)
			}
		}
	}
}

func TestEscapingKeepsTheValue(t *testing.T) {
	const ordinary = "Zoë 日本語 می\u200cخواهم 👩\u200d💻"
	if got := sprintf("%s|%-4s|%d|%s", ordinary, "a\n", 7, "\x9b"); got != ordinary+`|a\n  |7|`+string(utf8.RuneError) {
		t.Errorf("got %q", got)
	}
	var out bytes.Buffer
	var back string
	if err := errors.Join(writeJSON(&out, hostile, ""), json.Unmarshal(out.Bytes(), &back)); err != nil || back != hostile {
		t.Errorf("%s reads back as %q, %v", &out, back, err)
	}
}

func TestErrorLines(t *testing.T) {
	mistakes := catalog.Mistakes{{File: "a\nb", Line: 1, Message: "one"}, {File: "c", Message: "two"}}
	for _, c := range []struct {
		err  error
		want lines
	}{
		{fmt.Errorf("no account %s", "a\nb"), lines{"no account a\nb"}},
		{fmt.Errorf("read %s: %w", "a\nb", fmt.Errorf("%w\nTry again", io.EOF)), lines{"read a\nb: EOF", "Try again"}},
		{fmt.Errorf("sync: %w", errors.Join(errors.New("a\nb"), io.EOF)), lines{"sync: a\nb", "EOF"}},
		{fmt.Errorf("it cannot be used:\n%w", mistakes), lines{"it cannot be used:", "a b:1: one", "c: two"}},
	} {
		if got := errorLines(c.err); !slices.Equal(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
