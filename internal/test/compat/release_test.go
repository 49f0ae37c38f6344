//go:build release

package compat

import (
	"bytes"
	"errors"
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/internal/record"
)

// release is the commit that the promises are kept against.
const release = "3d84ea6"

var freeze = flag.Bool("freeze", false, "write the lists in testdata from the release")

// buildRelease needs the repository's history.
func buildRelease(t *testing.T) build {
	t.Helper()
	dir := t.TempDir()
	archive, binary := filepath.Join(dir, "source.tar"), filepath.Join(dir, "paidup")
	for _, args := range [][]string{
		{"git", "-C", thisBuild.dir, "archive", "-o", archive, release},
		{"tar", "-C", dir, "-xf", archive},
		{"go", "build", "-C", dir, "-trimpath", "-o", binary, "./cmd/paidup"},
	} {
		if out, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", args, err, out)
		}
	}
	return build{dir: dir, run: func(t *testing.T, env []string, args ...string) result {
		var stdout, stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), binary, args...)
		cmd.Env, cmd.Stdout, cmd.Stderr = slices.Concat(env, []string{"AWS_EC2_METADATA_DISABLED=true"}), &stdout, &stderr
		err := cmd.Run()
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			must(t, err)
		}
		return result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	}}
}

func TestTheRelease(t *testing.T) {
	old := buildRelease(t)
	lists := maps.Clone(surfaces)
	lists["results"] = results
	for name, describe := range lists {
		t.Run("is described by "+name+".txt", func(t *testing.T) {
			facts := slices.Compact(slices.Sorted(slices.Values(describe(t, old))))
			if *freeze {
				must(t, os.WriteFile("testdata/"+name+".txt", []byte(strings.Join(facts, "\n")+"\n"), 0o644))
			}
			if diff := cmp.Diff(facts, frozen(t, name)); diff != "" {
				t.Errorf("(-release +testdata):\n%s", diff)
			}
		})
	}
	t.Run("refuses only what it cannot keep", func(t *testing.T) { refusal(t, old) })
}

// laterAccount is an account with a field that the release does not know.
type laterAccount struct {
	record.Account
	Added string `json:"added,omitempty" since:"2"`
}

func refusal(t *testing.T, old build) {
	in, _ := install(t)
	expect := func(b build, code int, text, line string) {
		t.Helper()
		if ran := b.run(t, in.Settings.Env(), strings.Fields(line)...); ran.code != code || !strings.Contains(ran.stdout+ran.stderr, text) {
			t.Fatalf("paidup %s gave %+v; want exit %d and %q", line, ran, code, text)
		}
	}
	stored := func() *laterAccount {
		account, err := record.Fetch(t.Context(), in.Store, &laterAccount{Account: *record.NewAccount("ann")})
		must(t, err)
		return account
	}
	expect(old, 0, "in force", "catalog push testdata/catalog.yaml")
	expect(old, 0, "Grant", "grant ann pro --for 1d --reason x")
	expect(old, 0, "Grant", "grant bob pro --for 1d --reason x")

	// Written again by this build with nothing new in it, the account is still the release's to use.
	must(t, in.Store.Commit(t.Context(), record.Put(stored())))
	expect(old, 0, "export", "check ann export")

	later := stored()
	later.Added = "kept"
	must(t, in.Store.Commit(t.Context(), record.Put(later)))
	for _, line := range []string{"check ann", "grant ann basic --for 1d --reason x", "erase ann --yes"} {
		expect(old, 2, "upgrade paidup", line)
	}
	if after := stored(); after.Rev != later.Rev || after.Added != "kept" {
		t.Errorf("the release changed the account to %+v", after)
	}
	expect(old, 0, "export", "check bob export")
	expect(thisBuild, 0, "export", "check ann export")
}
