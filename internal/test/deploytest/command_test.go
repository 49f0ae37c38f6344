//go:build deployed

package deploytest

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/aws/stack"
	"github.com/paidup-dev/paidup/internal/cli/doctor"
	"github.com/paidup-dev/paidup/internal/cli/setup"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// operator runs the real paidup command with --stack.
type operator struct {
	*business
	binary string
}

// command has the gateway as its proxy. That is how it reaches the stack's URL, and it can reach nothing else off loopback.
func (o operator) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(o.t.Context(), o.binary, append(args, "--stack", o.admin.Settings.Stack, "--region", "us-east-1", "--json")...)
	cmd.Stderr = o.t.Output()
	cmd.Env = []string{
		"HOME=" + o.t.TempDir(), "HTTP_PROXY=" + o.gateway, "HTTPS_PROXY=" + o.gateway, "PAIDUP_STRIPE_URL=" + o.stripe,
		"AWS_ENDPOINT_URL=" + motoURL(o.t), "AWS_ACCESS_KEY_ID=local", "AWS_SECRET_ACCESS_KEY=local", "AWS_EC2_METADATA_DISABLED=true", "AWS_MAX_ATTEMPTS=1",
	}
	return cmd
}

func (o operator) types(stdin string, wantExit int, args ...string) []byte {
	o.t.Helper()
	cmd := o.command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != wantExit {
		o.t.Fatalf("paidup %s: %v; want exit %d\n%s", args[0], err, wantExit, out)
	}
	return out
}

// doctor gives the names of the checks that have a status.
func (o operator) doctor(wantExit int, status doctor.Status) (names []string) {
	o.t.Helper()
	for _, check := range decode[doctor.Report](o.t, o.types("", wantExit, "doctor")).Checks {
		if check.Status == status {
			names = append(names, check.Name)
		}
	}
	return names
}

func newOperator(t *testing.T, built binaries, given parameters) operator {
	o := operator{&business{deployment: deploy(t, built, given)}, filepath.Join(t.TempDir(), "paidup")}
	goTool(t, "build", "-o", o.binary, "./cmd/paidup")
	gateway, err := url.Parse(o.gateway)
	must(t, err)
	o.shop.SetDeliveryClient(&http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(gateway)}})
	return o
}

// operate follows docs/deploying.md from the new stack to the first payment, and then opens the console.
func operate(t *testing.T, built binaries) {
	o := newOperator(t, built, parameters{"AlarmEmail": "ops@example.com", "Console": "true"})
	expect(t, "the problems before setup", o.doctor(1, doctor.Problem), []string{"Stripe key", "signing secret", "API", "alarms"})
	o.subscribeAgain()
	o.key = decode[setup.Result](t, o.types(o.shop.Key(), 0, "setup", "--yes")).APIKey
	o.types("", 0, "catalog", "push", filepath.Join(root, "internal/sandbox/sample/catalog.yaml"))
	o.buy("ann", sample.Pro)
	expect(t, "ann can export after buying", o.canExport("ann"), true)
	passed := o.doctor(0, doctor.OK)
	for _, name := range []string{"permissions", "Stripe account", "webhook endpoint", "round trip", "API", "parameters", "alarms"} {
		expect(t, name+" passes", slices.Contains(passed, name), true)
	}
	o.serveConsole()
}

var subscribeCommand = regexp.MustCompile(`aws sns subscribe --region us-east-1 --topic-arn (\S+) --protocol (\S+) --notification-endpoint '(\S+)'`)

// subscribeAgain makes the call that doctor advises. moto skips the template's subscription, which is as if it had lapsed.
func (o operator) subscribeAgain() {
	flags := subscribeCommand.FindStringSubmatch(string(o.types("", 1, "doctor")))
	if flags == nil {
		o.t.Fatal("doctor gave no command that subscribes")
	}
	_, err := sns.NewFromConfig(config.EmulatorAWS(motoURL(o.t))).Subscribe(o.t.Context(), &sns.SubscribeInput{TopicArn: &flags[1], Protocol: &flags[2], Endpoint: &flags[3]})
	must(o.t, err)
	expect(o.t, "the address subscribed", flags[3], "ops@example.com")
}

func (o operator) serveConsole() {
	cmd := o.command("console")
	printed, err := cmd.StdoutPipe()
	must(o.t, err)
	must(o.t, cmd.Start())
	defer func() {
		must(o.t, cmd.Process.Signal(os.Interrupt))
		must(o.t, cmd.Wait())
	}()
	var served struct{ URL string }
	must(o.t, json.NewDecoder(printed).Decode(&served))
	link, err := url.Parse(served.URL)
	must(o.t, err)
	v := &visitor{t: o.t, origin: "http://" + link.Host}
	v.signIn(http.MethodGet, link.RequestURI(), nil)

	o.shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: http.StatusBadRequest} })
	o.buy("bob", sample.Lifetime)
	o.shop.Intercept(nil)
	dead, err := o.admin.Ledger.Peek(o.t.Context(), o.admin.DeadLetters)
	must(o.t, err)
	identity, err := stack.Identity(o.t.Context(), config.EmulatorAWS(motoURL(o.t)))
	must(o.t, err)
	o.replay(v, dead[0].ID, identity)
	expect(o.t, "bob can export after the replay", o.canExport("bob"), true)
}
