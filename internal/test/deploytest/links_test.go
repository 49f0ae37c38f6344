package deploytest

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const (
	internal = "github.com/paidup-dev/paidup/internal/"
	stripeGo = "github.com/stripe/stripe-go/"
)

// goTool runs the go command in the checkout.
func goTool(t testing.TB, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stderr = root, t.Output()
	out, err := cmd.Output()
	must(t, err)
	return string(out)
}

func TestNoFunctionLinksAnEmulatorOrAStandIn(t *testing.T) {
	for id, f := range ofType[function](t, source(t, nil), "AWS::Serverless::Function") {
		linked := strings.Fields(goTool(t, "list", "-deps", "./"+f.CodeURI))
		links := func(prefix string) bool {
			return slices.ContainsFunc(linked, func(path string) bool { return strings.HasPrefix(path+"/", prefix) })
		}
		for _, prefix := range []string{
			"github.com/sivchari/kumo/", internal + "sandbox/", internal + "test/",
		} {
			expect(t, id+" links "+prefix, links(prefix), false)
		}
		expect(t, id+" links stripe-go", links(stripeGo), id != "Receiver")
	}
}
