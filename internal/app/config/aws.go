package config

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// LambdaAWS configures the SDK from the variables that Lambda sets. That skips
// the SDK's search for credentials, which is slow to start and can never apply there.
func (s Settings) LambdaAWS() aws.Config {
	cfg := static(cmp.Or(os.Getenv("AWS_REGION"), emulatorRegion), aws.Credentials{
		AccessKeyID: os.Getenv("AWS_ACCESS_KEY_ID"), SecretAccessKey: os.Getenv("AWS_SECRET_ACCESS_KEY"), SessionToken: os.Getenv("AWS_SESSION_TOKEN"),
	})
	if s.AWSEndpoint != "" {
		cfg.BaseEndpoint = &s.AWSEndpoint
	}
	return cfg
}

const emulatorRegion = "us-east-1"

// EmulatorAWS configures the SDK for an emulator, with made-up credentials.
func EmulatorAWS(endpoint string) aws.Config {
	cfg := static(emulatorRegion, aws.Credentials{AccessKeyID: "local", SecretAccessKey: "local"})
	cfg.BaseEndpoint = &endpoint
	return cfg
}

// static gives every service one HTTP client, so that a process keeps one pool of connections.
func static(region string, credentials aws.Credentials) aws.Config {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = maxIdleConnections
	return aws.Config{
		Region:      region,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return credentials, nil }),
		HTTPClient:  HideWriterTo(&http.Client{Transport: transport}),
	}
}

// maxIdleConnections is above the number of workers in any pool, so that none reconnects for each call.
const maxIdleConnections = 32

// HideWriterTo keeps a quick answer to a long request from being cut off. The SDK closes
// a request's body when the answer's headers arrive, and the body's WriteTo then
// fails with io.EOF. If net/http has yet to look for bytes past the end, it takes that
// for a failed write and drops the connection. Read reports the same end harmlessly.
func HideWriterTo(client aws.HTTPClient) aws.HTTPClient { return hideWriterTo{client} }

type hideWriterTo struct{ next aws.HTTPClient }

func (h hideWriterTo) Do(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		plain := *req
		plain.Body, req = struct{ io.ReadCloser }{req.Body}, &plain
	}
	return h.next.Do(req)
}
