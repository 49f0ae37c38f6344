package compat

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

var (
	commandLine = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*)  *[A-Z]`)
	flagLine    = regexp.MustCompile(`(?m)^  (?:(-\w),|   ) (--[\w-]+)( \S+)?  .*?(\(default .*\))?$`)
)

// flags walks the help, and lists each command and each flag with its shorthand and default.
func flags(t *testing.T) (facts []string) {
	var walk func(path string)
	walk = func(path string) {
		_, help, _ := strings.Cut(run(t, nil, append(strings.Fields(path)[1:], "--help")...).stdout, "Usage:")
		facts = append(facts, path)
		for _, m := range flagLine.FindAllStringSubmatch(help, -1) {
			short, flag, value, preset := m[1], path+" "+m[2], m[3], m[4]
			if value != "" {
				flag += " VALUE"
			}
			facts = append(facts, strings.TrimSpace(flag+" "+preset))
			if short != "" {
				facts = append(facts, flag+" is also "+short)
			}
		}
		for _, m := range commandLine.FindAllStringSubmatch(help, -1) {
			if m[1] != "paidup" {
				walk(path + " " + m[1])
			}
		}
	}
	walk("paidup")
	return facts
}

// install starts an installation with no catalogue and no workers, so that only the command under test writes purchases.
func install(t *testing.T) (*local.Instance, *stripefake.Stripe) {
	t.Helper()
	shop, options := sample.Shop(time.Now), local.Options{}
	must(t, local.ServeStandIn(t.Context(), shop, sample.WebhookSecret, &options))
	in, err := local.New(t.Context(), options)
	must(t, err)
	server, err := local.Listen(t.Context(), local.AnyPort)
	must(t, err)
	go server.Serve(in.Routes()) //nolint:errcheck // If it stops, paidup send fails.
	in.Settings.URL = server.URL
	shop.SetEndpoint(server.URL+webhook.Path, sample.WebhookSecret)
	return in, shop
}

// script is a day's work, as a program would ask for it. $GRANT is the id that grant printed.
const script = `version
catalog check testdata/shop.yaml
catalog check doc.go
catalog init
catalog push testdata/catalog.yaml
catalog show
import --dry-run
import --history
check ann
check ann export
check nobody export
sync $SUB
explain ann
explain $STRAY
findings
link $STRAY cy --reason ticket
grant dee pro --for 30d --reason goodwill --payment $CHARGE --evidence ticket --notified
revoke $GRANT --reason mistake
export ann
export dee
audit --account dee --since 1h
catalog diff testdata/shop.yaml
catalog push testdata/shop.yaml --force
catalog rollback --force
reconcile --dry-run
reconcile
reconcile --last
send $EVENT_FILE
events list --status pending
events show evt_compat
events replay evt_compat
dlq list
dlq redrive
keys create web --scope read
keys revoke web --reason leaked
keys list
email show
email reset
erase dee --yes
grant dee`

// session runs the script with --json, and lists each exit code and the type of each value printed.
func session(t *testing.T) (facts []string) {
	in, shop := install(t)
	ann := shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "ann"})
	shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), ClientReferenceID: "ann"})
	stray := shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Basic)})
	shop.TakeEvents()
	values := map[string]string{"SUB": ann.Subscription, "CHARGE": ann.Charge, "STRAY": stray.Customer, "EVENT_FILE": filepath.Join(t.TempDir(), "event.json")}
	event := `{"id":"evt_compat","type":"customer.subscription.updated","data":{"object":{"object":"subscription","id":"` + ann.Subscription + `"}}}`
	must(t, os.WriteFile(values["EVENT_FILE"], []byte(event), 0o600))

	for line := range strings.SplitSeq(script, "\n") {
		args := strings.Fields(line + " --json")
		for i := range args {
			args[i] = os.Expand(args[i], func(name string) string { return values[name] })
		}
		ran := run(t, in.Settings.Env(), args...)
		var printed any
		if err := json.Unmarshal([]byte(ran.stdout), &printed); err != nil {
			t.Fatalf("paidup %s printed no JSON: %v\n%s", line, err, ran.stderr)
		}
		if object, is := printed.(map[string]any); is && args[0] == "grant" {
			values["GRANT"], _ = object["id"].(string)
		}
		facts = append(append(facts, fmt.Sprintf("%s: exit %d", line, ran.code)), valueTypes(line+": $", printed)...)
	}
	return facts
}

func valueTypes(path string, value any) []string {
	var facts []string
	switch value := value.(type) {
	case map[string]any:
		facts = []string{path + " object"}
		for name, child := range value {
			facts = append(facts, valueTypes(path+"."+name, child)...)
		}
	case []any:
		facts = []string{path + " array"}
		for _, child := range value {
			facts = append(facts, valueTypes(path+"[]", child)...)
		}
	default:
		facts = []string{fmt.Sprintf("%s %T", path, value)}
	}
	return facts
}
