package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/aws/params"
	"github.com/paidup-dev/paidup/internal/ops/secret"
)

// script answers in the process, with no network, and notes what it was asked.
type script struct {
	replies []string
	asked   []string
}

func (s *script) Do(r *http.Request) (*http.Response, error) {
	var body map[string]any
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return nil, err
	}
	scope, _, _ := strings.Cut(r.Header.Get("Authorization"), ", SignedHeaders")
	s.asked = append(s.asked, fmt.Sprint(r.Method, r.URL, r.Header.Get("X-Amz-Target"), r.Header.Get("Content-Type"), strings.Split(scope, "/")[2:], body))
	status, reply := http.StatusOK, `{"Parameter":{}}`
	if len(s.replies) > 0 {
		reply, s.replies = s.replies[0], s.replies[1:]
	}
	if strings.Contains(reply, "__type") {
		status = http.StatusBadRequest
	}
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(reply))}, nil
}

func scripted(region string, s *script) aws.Config {
	cfg := config.EmulatorAWS("")
	cfg.Region, cfg.BaseEndpoint, cfg.HTTPClient = region, nil, s
	return cfg
}

func TestRequestsAreThoseOfTheSDK(t *testing.T) {
	for _, region := range []string{"eu-west-1", "us-gov-west-1", "cn-northwest-1", "eusc-de-east-1"} {
		var ours, theirs script
		_, get := signedSSM{AWS: scripted(region, &ours), Path: "/p"}.Get(t.Context(), secret.StripeKey)
		_, sdkGet := params.Secrets{Client: ssm.NewFromConfig(scripted(region, &theirs)), Path: "/p"}.Get(t.Context(), secret.StripeKey)
		if err := errors.Join(get, sdkGet); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(theirs.asked, ours.asked); diff != "" {
			t.Errorf("%s (-SDK +ours):\n%s", region, diff)
		}
	}
}

func TestThrottlingAndOutages(t *testing.T) {
	const throttled, denied = `{"__type":"ThrottlingException"}`, `{"__type":"AccessDeniedException","Message":"no"}`
	replies := &script{replies: []string{denied, throttled, `{"Parameter":{"Value":" one\n"}}`, denied, `{"__type":"ParameterNotFound"}`}}
	now := time.Now()
	cached := secret.Cached{Source: signedSSM{AWS: scripted("us-east-1", replies), Path: "/p"}, Name: secret.StripeKey, Now: func() time.Time { return now }}
	for _, want := range []string{
		"read /p/stripe-api-key: SSM answered 400 AccessDeniedException no",
		"one<nil>", // after being throttled once
		"one<nil>", // the last value, while SSM fails
		"the secret stripe-api-key is not set: run paidup setup",
	} {
		now = now.Add(time.Hour)
		if value, err := cached.Get(t.Context()); value+fmt.Sprint(err) != want {
			t.Errorf("got %q, %v; want %s", value, err, want)
		}
	}
}
