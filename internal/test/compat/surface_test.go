package compat

import (
	"bytes"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/cli"
)

var freeze = flag.Bool("freeze", false, "write the lists in testdata from this build, at a release")

// root is the repository's.
const root = "../../.."

type result struct {
	code           int
	stdout, stderr string
}

// run runs the command with only the variables in env.
func run(t *testing.T, env []string, args ...string) result {
	getenv := func(name string) string {
		for _, line := range env {
			if value, found := strings.CutPrefix(line, name+"="); found {
				return value
			}
		}
		return ""
	}
	var stdout, stderr bytes.Buffer
	code := cli.Run(t.Context(), cli.Process{Stdin: strings.NewReader(""), Stdout: &stdout, Stderr: &stderr, Getenv: getenv}, args)
	return result{code, stdout.String(), stderr.String()}
}

// surfaces describes what this build offers. Each is frozen in testdata/NAME.txt.
var surfaces = map[string]func(*testing.T) []string{
	"flags": flags, "session": session, "client": clientAPI, "http": httpAPI, "template": template,
}

// needs marks a fact about what the caller must supply, as in "SUBJECT needs account".
// Unlike other facts it may be dropped, and may not be added to a subject that the release had.
const needs = " needs "

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func frozen(t *testing.T, name string) []string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name + ".txt")
	must(t, err)
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

// breaks lists the ways in which today's facts fail a program that relies on the released ones.
func breaks(released, today []string) (found []string) {
	for _, fact := range released {
		if !strings.Contains(fact, needs) && !slices.Contains(today, fact) {
			found = append(found, "gone or changed: "+fact)
		}
	}
	for _, fact := range today {
		if subject, _, is := strings.Cut(fact, needs); is && slices.Contains(released, subject) && !slices.Contains(released, fact) {
			found = append(found, "newly required: "+fact)
		}
	}
	return found
}

func TestWhatTheReleaseOfferedIsStillThere(t *testing.T) {
	for name, describe := range surfaces {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			today := slices.Compact(slices.Sorted(slices.Values(describe(t))))
			if *freeze {
				must(t, os.WriteFile("testdata/"+name+".txt", []byte(strings.Join(today, "\n")+"\n"), 0o644))
			}
			for _, broken := range breaks(frozen(t, name), today) {
				t.Error(broken)
			}
		})
	}
}

func TestBreaks(t *testing.T) {
	released := []string{"old", "old needs a", "kept", "dropped"}
	today := []string{"old", "old needs b", "kept", "new", "new needs c"}
	if got, want := breaks(released, today), []string{"gone or changed: dropped", "newly required: old needs b"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
