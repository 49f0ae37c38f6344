//go:build mutants

package sim

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// mutantSeeds is how many seeds a mutant may survive. The run stops at the first that catches it.
const mutantSeeds = "5000"

// mutant is an edit to one production file that breaks a guarantee.
type mutant struct {
	// name starts with the number of the guarantee, if it is one of the ten.
	name, file     string
	before, broken string
	caughtBy       Check
}

var mutants = []mutant{
	{
		"2 answer 200 when the ledger write fails", "inbox/ledger/ledger.go",
		"if err != nil {\n\t\treturn \"\", err\n\t}\n\tif !unfinished {", "if err != nil || !unfinished {", Acknowledged,
	},
	{
		"2 answer 200 when the send fails", "inbox/ledger/ledger.go",
		"return Queued, l.Queue.Send(ctx, t)", "_ = l.Queue.Send(ctx, t)\nreturn Queued, nil", Acknowledged,
	},
	{
		"3 take an event that was seen for a duplicate", "aws/dynamo/table.go",
		`"attribute_not_exists(" + attrExpires`, `"attribute_not_exists(" + attrPartition`, Acknowledged,
	},
	{
		"3 sweep nothing", "inbox/ledger/ledger.go",
		"event.Due > now {", "event.Due > 0 {", Finished,
	},
	{
		"4 commit the same read after losing a race", "engine/sync.go",
		"s.purchase.Rev != rev ||", "s.purchase.Rev < rev ||", Fresh,
	},
	{
		"4 keep the revision when nothing changed", "engine/apply.go",
		"\tswitch {\n\tcase customer.ID == \"\":", "if !changed { writes[0] = record.Check(p) }\nswitch {\ncase customer.ID == \"\":", Owner,
	},
	{
		"4 ignore a customer event during a first read", "engine/sync.go",
		"s.customer.Touches != touches", "s.customer.Touches < touches", Owner,
	},
	{
		"5 commit the purchase before the rest", "engine/apply.go",
		"return e.Store.Commit(ctx, append(writes,",
		"if err := e.Store.Commit(ctx, writes[0]); err != nil { return err }\nreturn e.Store.Commit(ctx, append(writes[1:],", Atomic,
	},
	{
		"5 write the account whatever its revision", "engine/account.go",
		"record.Put(account)", "record.Set(account)", Atomic,
	},
	{
		"5 write the customer whatever its revision", "engine/apply.go",
		"record.Put(customer)", "record.Set(customer)", Owner,
	},
	{
		"6 make a new version for every commit", "engine/account.go",
		"differs := !before.Same(account.Access)", "differs := true", Once,
	},
	{
		"6 forget what a payment has notified", "engine/payments.go",
		"entry.Told = append(entry.Told, n.key)\n\t\t\tif", "if", Once,
	},
	{
		"leave an interrupted push unfinished", "reconcile/reconciler.go",
		"_, err := r.Rollout.Finish(ctx, func(int) {}); return err", "return nil", Catalog,
	},
	{
		"announce nothing when time runs out", "engine/clock.go",
		"if !account.At(turn-1, catalog.Free).SameLimits(", "if false && account.At(turn-1, catalog.Free).SameLimits(", Notified,
	},
	{
		"notify what an import finds", "reconcile/repair.go",
		"Quiet: c.run.Kind == record.Import", "Quiet: false", Notified,
	},
	{
		"skip the old invoice that an event names", "engine/events.go",
		"req.Invoices = append(req.Invoices, target.Invoice)", "", History,
	},
	{
		"keep access after a lost dispute", "entitlement/payment.go",
		"policy.LostDispute == Revoke &&", "false &&", Access,
	},
}

// TestMutants builds the simulator over each broken file in turn. The files on disk are not touched.
func TestMutants(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			out, err := exec.CommandContext(t.Context(), "go", "run", "-overlay", m.overlay(t), "./cmd/simulate", "-seeds", mutantSeeds).CombinedOutput()
			if err == nil || !strings.Contains(string(out), fmt.Sprintf("failed the check %q", m.caughtBy)) {
				t.Fatalf("want the check %q to fail; got:\n%s", m.caughtBy, out)
			}
			t.Logf("%.200s", out)
		})
	}
}

// overlay writes the broken file, and returns the path of the overlay that puts it in the real one's place.
func (m mutant) overlay(t *testing.T) string {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path, err := filepath.Abs(filepath.Join("..", "..", m.file))
	must(err)
	source, err := os.ReadFile(path)
	must(err)
	if n := strings.Count(string(source), m.before); n != 1 {
		t.Fatalf("%s has %q %d times; bring the mutant up to date so that it matches once", m.file, m.before, n)
	}
	broken, overlay := filepath.Join(t.TempDir(), "broken.go"), filepath.Join(t.TempDir(), "overlay.json")
	must(os.WriteFile(broken, []byte(strings.Replace(string(source), m.before, m.broken, 1)), 0o600))
	description, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{path: broken}})
	must(err)
	must(os.WriteFile(overlay, description, 0o600))
	return overlay
}
