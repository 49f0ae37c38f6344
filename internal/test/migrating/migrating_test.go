//go:build migrating

package migrating

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support/movein"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

var codeBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")

// reader follows the page in a shell.
type reader struct {
	t         *testing.T
	page, dir string
	env       []string
}

func (r *reader) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// blocks lists the code in one language under a heading.
func (r *reader) blocks(heading, language string) (blocks []string) {
	_, section, _ := strings.Cut(r.page, "# "+heading)
	section, _, _ = strings.Cut(section, "\n##")
	for _, block := range codeBlock.FindAllStringSubmatch(section, -1) {
		if block[1] == language {
			blocks = append(blocks, block[2])
		}
	}
	if len(blocks) == 0 {
		r.t.Fatalf("the page has no %s under %q", language, heading)
	}
	return blocks
}

func (r *reader) save(name, text string) {
	r.must(os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600))
}

func (r *reader) saveQueries(heading string) {
	for _, query := range r.blocks(heading, "sql") {
		r.save(strings.Fields(query)[1], query)
	}
}

func (r *reader) sh(wantExit int, script string) string {
	r.t.Helper()
	cmd := exec.CommandContext(r.t.Context(), "bash", "-eo", "pipefail", "-c", script)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = r.dir, r.env, &stderr
	out, _ := cmd.Output()
	if cmd.ProcessState.ExitCode() != wantExit {
		r.t.Fatalf("%s\nexited with %d:\n%s%s", script, cmd.ProcessState.ExitCode(), out, &stderr)
	}
	r.t.Logf("%s\n%.1500s", script, out)
	return string(out) + stderr.String()
}

func (r *reader) step(wantExit int, heading string) string {
	r.t.Helper()
	return r.sh(wantExit, r.blocks(heading, "sh")[0])
}

func (r *reader) flush(a *oldApp) {
	r.save("app.sql", a.sql.String())
	a.sql.Reset()
	r.sh(0, "psql -q1 -v ON_ERROR_STOP=1 -f app.sql")
}

// expectDifferences follows step 4, and checks what it finds against want, which is by kind of user.
func (r *reader) expectDifferences(users []*user, want map[string]string) {
	r.t.Helper()
	r.sh(min(len(want), 1), strings.TrimSpace(r.blocks("4.", "sh")[0])+" --json > found.json")
	text, err := os.ReadFile(filepath.Join(r.dir, "found.json"))
	var c movein.Comparison
	r.must(cmp.Or(err, json.Unmarshal(text, &c)))
	got, wanted := map[string]string{}, map[string]string{}
	for _, d := range c.Differences {
		got[string(d.Account)] = map[bool]string{true: "loses ", false: "gains "}[d.Loses] + string(d.Cause)
	}
	for _, u := range users {
		if want[u.kind] != "" {
			if wanted[u.id] = want[u.kind]; u.kind == "unlinked" {
				wanted[u.customer] = "gains unlinked"
			}
		}
	}
	if diff := gocmp.Diff(wanted, got); diff != "" {
		r.t.Fatal(diff)
	}
}

func install(r *reader, shop *stripefake.Stripe) *local.Instance {
	ctx, options := r.t.Context(), local.Options{}
	r.must(local.ServeStandIn(ctx, shop, sample.WebhookSecret, &options))
	server, err := local.Listen(ctx, local.AnyPort)
	r.must(err)
	in, err := local.New(ctx, options)
	r.must(err)
	r.must(in.Reconciler.Chores(ctx))
	go server.Serve(in.Routes()) //nolint:errcheck // If it stops, the next step fails.
	shop.SetEndpoint(server.URL+webhook.Path, sample.WebhookSecret)
	r.env = append(r.env, in.Settings.Env()...)
	return in
}

// TestMovingIn has 52 users, or as many as USERS says.
func TestMovingIn(t *testing.T) {
	if os.Getenv("PGHOST") != "localhost" {
		t.Fatal("the migrating tag needs a PostgreSQL of its own: use .ci/run migrating")
	}
	page, err := os.ReadFile("../../../docs/migrating.md")
	r := &reader{t: t, page: string(page), dir: t.TempDir(), env: append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true", "PGTZ=UTC")}
	r.must(err)
	testdata, err := filepath.Abs("testdata")
	r.must(err)
	n, err := strconv.Atoi(cmp.Or(os.Getenv("USERS"), "52"))
	r.must(err)

	now := time.Now()
	app := &oldApp{shop: stripefake.New(stripefake.Config{Now: func() time.Time { return now.Add(-45 * day) }, Billing: true})}
	for _, price := range append(sample.Prices(), stripefake.Price{ID: pack, Product: "prod_Pack", Amount: 5000}) {
		app.shop.AddPrice(price)
	}
	users := app.trade(n, now.Add(-time.Minute))
	r.sh(0, "psql -q -f "+testdata+"/app.sql")
	r.flush(app)
	in := install(r, app.shop)

	r.saveQueries("From your own webhook")
	setting, plans, _ := strings.Cut(r.blocks("1.", "yaml")[0], "\n")
	r.save("catalog.yaml", plans)
	packs := 0
	for _, u := range users {
		packs += map[string]int{"packs": 2, "pro and pack": 1}[u.kind]
	}
	if out := r.step(2, "2."); !strings.Contains(out, " "+strconv.Itoa(packs)+" packs ") {
		t.Errorf("with no credits_from, the import should stop for %d packs:\n%s", packs, out)
	}
	r.save("catalog.yaml", strings.Replace(setting, "2027-03-01", now.Add(2*day).Format(time.DateOnly), 1)+"\n"+plans)
	r.step(0, "2.")
	r.step(0, "3.")
	r.expectDifferences(users, map[string]string{
		"refunded": "loses refunded", "unheard cancellation": "loses expired", "unlinked": "loses never_paid",
		"unheard sign-up": "gains has_access", "unheard upgrade": "gains has_access",
	})

	// The team puts its table right. Meanwhile a customer buys a pack, of which both systems hear.
	app.webhook(app.missed)
	for _, u := range users[:2*len(faults)] {
		app.exec(`UPDATE users SET stripe_customer_id = '%s' WHERE id = '%s'`, u.customer, u.id)
		if u.kind == "refunded" {
			app.shop.Cancel(u.Subscription)
		}
	}
	app.shop.CheckOut(stripefake.Checkout{Customer: users[0].customer, Items: stripefake.One(pack)})
	events := app.shop.TakeEvents()
	app.webhook(events)
	app.shop.AdvanceTo(time.Now())
	app.shop.Deliver(t.Context(), events...)
	in.ApplyQueued(t.Context())
	r.flush(app)
	r.step(0, "2.")
	r.expectDifferences(users, nil)

	if out := r.step(2, "5."); !strings.Contains(out, "set it to today") {
		t.Errorf("a switch before credits_from should be refused:\n%s", out)
	}
	r.save("catalog.yaml", strings.Replace(setting, "2027-03-01", now.UTC().Format(time.DateOnly), 1)+"\n"+plans)
	r.sh(0, "paidup catalog push catalog.yaml")
	r.step(0, "5.")
	r.step(0, "5.")
	r.step(0, "The way back")
	held := func(script string) []string {
		return slices.Sorted(strings.Lines(r.sh(0, script+` | tr -d '"' | grep -v ',0$'`)))
	}
	if diff := gocmp.Diff(held(`psql --csv -tc 'SELECT id, pack_credits + monthly_credits FROM users'`), held("cat back.csv")); diff != "" {
		t.Errorf("the balances differ:\n%s", diff)
	}

	// The other systems know less than the app does, so paidup gives more to those whom they lack.
	r.sh(0, "psql -q -v ON_ERROR_STOP=1 -f "+testdata+"/others.sql")
	const gains = "gains has_access"
	for _, other := range []struct {
		heading, schema string
		want            map[string]string
	}{
		{"From a synced", "public", map[string]string{"friend": gains, "deal": gains}},
		{"From Laravel Cashier", "cashier", map[string]string{"friend": gains, "past due": gains}},
		{"From better-auth", "better_auth", map[string]string{"friend": gains, "deal": gains, "past due": gains}},
	} {
		r.env = append(r.env, "PGOPTIONS=-c search_path="+other.schema)
		r.saveQueries(other.heading)
		r.sh(0, "psql --csv -f links.sql > links.csv; paidup link --file links.csv")
		if other.schema == "cashier" {
			r.sh(0, "psql --csv -f gifts.sql > gifts.csv; paidup grant --file gifts.csv --reason trials --dry-run")
		}
		r.expectDifferences(users, other.want)
	}
}
