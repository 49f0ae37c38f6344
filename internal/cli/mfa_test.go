package cli_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/cli"
)

const mfaProfiles = `[profile base]
aws_access_key_id = local
aws_secret_access_key = local

[profile admin]
region = us-east-1
source_profile = base
role_arn = arn:aws:iam::000000000000:role/admin
mfa_serial = arn:aws:iam::000000000000:mfa/ann
`

func TestAProfileThatAssumesARoleWithMFA(t *testing.T) {
	aws := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.FormValue("TokenCode") == "123456" && r.FormValue("DurationSeconds") == "3600":
			fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>assumed</AccessKeyId><SecretAccessKey>s</SecretAccessKey>`+
				`<SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`)
		case strings.Contains(r.Header.Get("Authorization"), "Credential=assumed/"):
			fmt.Fprint(w, `<DescribeStacksResponse><DescribeStacksResult><Stacks/></DescribeStacksResult></DescribeStacksResponse>`)
		default:
			http.Error(w, `<ErrorResponse><Error><Code>AccessDenied</Code><Message>invalid MFA one time pass code</Message></Error></ErrorResponse>`, http.StatusForbidden)
		}
	}))
	defer aws.Close()
	file := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(file, []byte(mfaProfiles), 0o600); err != nil {
		t.Fatal(err)
	}
	// The client that assumes the role heeds only the variable for STS.
	for name, value := range map[string]string{
		"AWS_CONFIG_FILE": file, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ENDPOINT_URL": aws.URL, "AWS_ENDPOINT_URL_STS": aws.URL,
	} {
		t.Setenv(name, value)
	}
	for stdin, want := range map[string]string{
		"123 456\r\n":      "has none of paidup's outputs", // The stack was read as the role.
		"654321\n":         "invalid MFA one time pass code",
		"rk_test_secret\n": "MFA code of six digits",
		"":                 "MFA code of six digits",
	} {
		var out bytes.Buffer
		cli.Run(t.Context(), cli.Process{Stdin: strings.NewReader(stdin), Stdout: &out, Stderr: &out, Getenv: os.Getenv}, strings.Fields("findings --stack other --profile admin"))
		if !strings.Contains(out.String(), want) || strings.Contains(out.String(), "rk_test") {
			t.Errorf("with %q: got %s; want %q", stdin, &out, want)
		}
	}
}
