//go:build deployed

package deploytest

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// release is the first release's commit. Building it needs the repository's history.
const release = "3d84ea6"

// upgrade deploys the first release, has its receiver queue events, and updates the stack to this checkout.
func upgrade(t *testing.T, built binaries) {
	checkout := t.TempDir()
	archive, receiver := filepath.Join(checkout, "source.tar"), filepath.Join(checkout, "bootstrap")
	for _, args := range [][]string{
		{"git", "-C", root, "archive", "-o", archive, release},
		{"tar", "-C", checkout, "-xf", archive},
		{"go", "build", "-C", checkout, "-trimpath", "-o", receiver, "./functions/receiver"},
	} {
		if out, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", args, err, out)
		}
	}
	b := &business{deployment: &deployment{t: t, shop: sample.Shop(time.Now)}}
	stripe := httptest.NewServer(b.shop)
	defer stripe.Close()
	b.stripe = stripe.URL
	name := "paidup-" + strings.ToLower(rand.Text()[:8])
	b.apply(checkout, name, binaries{"Receiver": receiver, "Processor": built["Processor"], "Reconciler": built["Reconciler"], "Api": built["Api"]}, parameters{})
	b.setUp()
	bought := b.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "ann"})
	b.shop.Pay(b.shop.Renew(bought.Subscription))
	deliveries := b.shop.Deliver(t.Context(), b.shop.TakeEvents()...)
	for _, delivery := range deliveries {
		expect(t, "the release's answer to "+delivery.Event.Type, delivery.Status, http.StatusOK)
	}
	before, settings := b.translated, b.admin.Settings

	b.apply(root, name, built, parameters{})
	// CloudFormation replaces a queue or a table, and loses what it holds, only for a change of id or of properties.
	for _, id := range []string{"Table", "Queue", "DeadLetterQueue"} {
		expect(t, id, string(b.translated.Resources[id].Properties), string(before.Resources[id].Properties))
	}
	expect(t, "the queue", b.admin.Settings.QueueURL, settings.QueueURL)
	queued, err := b.admin.Queue.Depth(t.Context())
	must(t, err)
	expect(t, "events still queued", queued, len(deliveries))
	b.skipDelay()
	b.drain()
	done, err := b.admin.Ledger.List(t.Context(), ledger.Filter{Status: record.Done})
	must(t, err)
	expect(t, "events done", len(done), len(deliveries))
	expect(t, "ann can export", b.canExport("ann"), true)
	b.buy("bob", sample.Pro)
	expect(t, "bob can export, having bought after the update", b.canExport("bob"), true)
}
