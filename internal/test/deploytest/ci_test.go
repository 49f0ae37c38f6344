//go:build deployed

package deploytest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/paidup-dev/paidup/internal/sandbox/sample"
)

// signedFor finds the service in a request's signature.
var signedFor = regexp.MustCompile(`/(\w+)/aws4_request`)

// ciEndpoint is AWS as one of the workflow's roles sees it.
func (o operator) ciEndpoint(id string) string {
	name := o.admin.Settings.Stack
	policies := ofType[struct {
		Policies []struct {
			PolicyDocument struct{ Statement []statement }
		}
	}](o.t, resolve(o.t, append(read(o.t, "deploy/github/roles.yaml"), "Conditions: {}"...), parameters{"Stack": name}), "AWS::IAM::Role")[id].Policies
	r := &role{t: o.t, function: id, statements: policies[0].PolicyDocument.Statement}
	moto, err := url.Parse(motoURL(o.t))
	must(o.t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, call *http.Request) {
		body, _ := io.ReadAll(call.Body)
		call.Body = io.NopCloser(bytes.NewReader(body))
		form, _ := url.ParseQuery(string(body))
		switch service := signedFor.FindStringSubmatch(call.Header.Get("Authorization"))[1]; service {
		case "sts": // GetCallerIdentity needs no permission.
		case "cloudformation":
			r.need(request{action: service + ":" + form.Get("Action"), resource: arn(service, "stack/"+form.Get("StackName")+"/id")})
		case "sns":
			r.need(request{action: service + ":" + form.Get("Action"), resource: form.Get("TopicArn")})
		case "lambda":
			r.need(request{action: map[string]string{"account-settings": "lambda:GetAccountSettings"}[filepath.Base(call.URL.Path)]})
		default:
			r.check(call)
		}
		httputil.NewSingleHostReverseProxy(moto).ServeHTTP(w, call)
	}))
	o.t.Cleanup(server.Close)
	return server.URL
}

// runJob runs the paidup steps of one of the workflow's jobs, as its role, and returns their log.
func (o operator) runJob(job, roleID, dir string) (log string) {
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	must(o.t, yaml.Unmarshal(read(o.t, "deploy/github/paidup.yaml"), &workflow))
	env := slices.Concat(o.command().Env, []string{
		"AWS_ENDPOINT_URL=" + o.ciEndpoint(roleID), "AWS_REGION=us-east-1", "PATH=" + filepath.Dir(o.binary) + ":" + os.Getenv("PATH"),
		"STACK=" + o.admin.Settings.Stack, "STRIPE_API_KEY=" + o.shop.Key(), "GITHUB_SHA=abc", "GITHUB_STEP_SUMMARY=summary",
	})
	for _, step := range workflow.Jobs[job].Steps {
		if strings.HasPrefix(step.Run, "paidup ") {
			cmd := exec.CommandContext(o.t.Context(), "bash", "-eo", "pipefail", "-c", step.Run)
			cmd.Dir, cmd.Env = dir, env
			out, err := cmd.CombinedOutput()
			if log += string(out); err != nil {
				o.t.Fatalf("%s: %v\n%s", step.Run, err, out)
			}
		}
	}
	return log
}

// followWorkflow does what docs/ci.md sets up: a first deploy, a pull request that changes the catalogue, and its merge.
func followWorkflow(t *testing.T, built binaries) {
	o := newOperator(t, built, parameters{"AlarmEmail": "ops@example.com", "NotifyUrl": notifying["NotifyUrl"]})
	o.subscribeAgain()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "catalog.yaml"), sample.CatalogYAML, 0o600))
	log := o.runJob("deploy", "DeployRole", dir)
	expect(t, "a secret is in the log", regexp.MustCompile(`whsec_|api_key|`+o.shop.Key()).FindString(log), "")

	o.buy("ann", sample.Pro)
	must(t, os.WriteFile(filepath.Join(dir, "catalog.yaml"), bytes.Replace(sample.CatalogYAML, []byte("projects: 50"), []byte("projects: 60"), 1), 0o600))
	expect(t, "the diff names ann", regexp.MustCompile(`projects +higher limit +1 +ann`).MatchString(o.runJob("diff", "DiffRole", dir)), true)
	expect(t, "the merge pushes it", strings.Contains(o.runJob("deploy", "DeployRole", dir), "Version 2 is in force; 1 account recomputed"), true)
}
