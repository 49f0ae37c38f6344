//go:build mutants

package sim

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	// mutantSeeds is how many seeds a mutant may survive. The search stops at the first that catches it.
	mutantSeeds = 5000
	// seedsFile remembers a seed that catches each mutant. One that no longer does only costs a search.
	seedsFile = "testdata/mutant_seeds.json"
	// mutantVariable names the mutant that is switched on.
	mutantVariable = "SIM_MUTANT"
)

var allMutants = slices.Concat(mutants, paymentMutants, creditMutants)

var update = flag.Bool("update", false, "remember the seeds that catch the mutants")

var failureLine = regexp.MustCompile(`^seed (\d+) \(.*?\) failed the check "(.*?)"`)

// TestMutants builds one simulator that holds every mutant behind a switch, and
// runs it with each switched on in turn. The files on disk are not touched.
func TestMutants(t *testing.T) {
	simulator := filepath.Join(t.TempDir(), "simulate")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-overlay", overlay(t), "-o", simulator, "./cmd/simulate").CombinedOutput(); err != nil {
		t.Fatalf("building the mutants: %v\n%s", err, out)
	}
	remembered, seeds := map[string]uint64{}, map[string]uint64{}
	must(t, json.Unmarshal(readFile(t, seedsFile), &remembered))
	for _, m := range allMutants {
		seeds[m.name] = remembered[m.name]
		t.Run(m.name, func(t *testing.T) {
			seed, check, out := simulate(t, simulator, m.name, "-seed", strconv.FormatUint(seeds[m.name], 10))
			if check != m.caughtBy {
				t.Logf("seed %d no longer catches it; -update remembers one that does", seeds[m.name])
			}
			// The search goes on past a seed on which another check is the first to fail.
			for from := uint64(1); check != m.caughtBy && from <= mutantSeeds; from = cmp.Or(seed, mutantSeeds) + 1 {
				seed, check, out = simulate(t, simulator, m.name, "-from", fmt.Sprint(from), "-seeds", fmt.Sprint(mutantSeeds+1-from))
			}
			if check != m.caughtBy {
				t.Fatalf("want the check %q to fail; got:\n%s", m.caughtBy, out)
			}
			if _, check, out := simulate(t, simulator, "", "-seed", strconv.FormatUint(seed, 10)); check != "" {
				t.Fatalf("the seed fails without the mutant too:\n%s", out)
			}
			seeds[m.name] = seed
			t.Logf("%.200s", out)
		})
	}
	if *update {
		text, err := json.MarshalIndent(seeds, "", "  ")
		must(t, err)
		must(t, os.WriteFile(seedsFile, append(text, '\n'), 0o600))
	}
}

// simulate runs the simulator with one mutant on, and gives the seed and the check that failed, if any did.
func simulate(t *testing.T, simulator, mutant string, args ...string) (seed uint64, check Check, out string) {
	command := exec.CommandContext(t.Context(), simulator, args...)
	command.Env = append(os.Environ(), mutantVariable+"="+mutant)
	printed, err := command.CombinedOutput()
	if err == nil {
		return 0, "", string(printed)
	}
	match := failureLine.FindStringSubmatch(string(printed))
	if match == nil {
		t.Fatalf("running the simulator: %v\n%s", err, printed)
	}
	seed, err = strconv.ParseUint(match[1], 10, 64)
	must(t, err)
	return seed, Check(match[2]), string(printed)
}

// overlay writes the mutated files, and returns the path of the overlay that puts them in the real ones' place.
func overlay(t *testing.T) string {
	dir, replace := t.TempDir(), map[string]string{}
	write := func(text string) string {
		path := filepath.Join(dir, strconv.Itoa(len(replace)))
		must(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	byFile := map[string][]mutant{}
	for _, m := range allMutants {
		path, err := filepath.Abs(filepath.Join("..", "..", m.file))
		must(t, err)
		byFile[path] = append(byFile[path], m)
	}
	for path, inFile := range byFile {
		pkg, mutated := mutate(t, string(readFile(t, path)), inFile)
		replace[path] = write(mutated)
		if declaration := filepath.Join(filepath.Dir(path), "mutant_switch.go"); replace[declaration] == "" {
			replace[declaration] = write(fmt.Sprintf("package %s\nimport \"os\"\nvar activeMutant = os.Getenv(%q)\n", pkg, mutantVariable))
		}
	}
	description, err := json.Marshal(struct{ Replace map[string]string }{replace})
	must(t, err)
	return write(string(description))
}

// mutate opens each function that a mutant edits with a branch that runs an edited copy of its body.
func mutate(t *testing.T, source string, inFile []mutant) (pkg, mutated string) {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
	must(t, err)
	offset := func(p token.Pos) int { return int(p - file.FileStart) }
	branches := map[int]string{}
	for _, m := range inFile {
		at := strings.Index(source, m.before)
		i := slices.IndexFunc(file.Decls, func(d ast.Decl) bool {
			f, ok := d.(*ast.FuncDecl)
			return ok && offset(f.Body.Pos()) <= at && at+len(m.before) <= offset(f.End())
		})
		if n := strings.Count(source, m.before); n != 1 || i < 0 {
			t.Fatalf("%s has %q %d times; bring the mutant %q up to date so that it matches once, within a function's body", m.file, m.before, n, m.name)
		}
		f, _ := file.Decls[i].(*ast.FuncDecl)
		body := strings.Replace(source[offset(f.Body.Pos()):offset(f.End())], m.before, m.broken, 1)
		run := fmt.Sprintf("func() %s(); return", body)
		if results := f.Type.Results; results != nil {
			run = fmt.Sprintf("return func() %s %s()", source[offset(results.Pos()):offset(results.End())], body)
		}
		branches[offset(f.Body.Pos())+1] += fmt.Sprintf("\nif activeMutant == %q { %s }\n", m.name, run)
	}
	for _, at := range slices.Backward(slices.Sorted(maps.Keys(branches))) {
		source = source[:at] + branches[at] + source[at:]
	}
	return file.Name.Name, source
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return text
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
