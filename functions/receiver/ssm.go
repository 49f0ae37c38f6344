package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/paidup-dev/paidup/internal/ops/secret"
)

const (
	// callTimeout bounds one request, and attempts is how many are made if SSM fails or throttles.
	callTimeout = 2 * time.Second
	attempts    = 3
)

// signedSSM reads secrets as params.Secrets does, without the SDK's SSM client,
// which adds 6 MB to a binary and builds its schemas at every cold start.
type signedSSM struct {
	AWS  aws.Config
	Path string
}

type ssmRequest struct {
	Name           string
	WithDecryption bool
}

type ssmReply struct {
	Parameter struct{ Value string }
	Error     string `json:"__type"`
	Message   string
}

// Get implements secret.Source.
func (s signedSSM) Get(ctx context.Context, name secret.Name) (string, error) {
	reply, err := s.call(ctx, ssmRequest{Name: name.Under(s.Path), WithDecryption: true})
	if strings.HasSuffix(reply.Error, "ParameterNotFound") {
		return "", fmt.Errorf("the secret %s %w", name, secret.ErrNotSet)
	} else if err != nil {
		return "", fmt.Errorf("read %s: %w", name.Under(s.Path), err)
	}
	return reply.Parameter.Value, nil
}

func (s signedSSM) call(ctx context.Context, request ssmRequest) (reply ssmReply, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	for attempt := 1; ; attempt++ {
		var status int
		reply, status, err = s.post(ctx, body)
		final := status/100 == 4 && !strings.HasSuffix(reply.Error, "ThrottlingException")
		if err == nil || final || attempt == attempts || ctx.Err() != nil {
			return reply, err
		}
		time.Sleep(time.Duration(attempt) * 50 * time.Millisecond)
	}
}

func (s signedSSM) post(ctx context.Context, body []byte) (reply ssmReply, status int, err error) {
	credentials, err := s.AWS.Credentials.Retrieve(ctx)
	if err != nil {
		return reply, 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.endpoint()+"/", bytes.NewReader(body))
	if err != nil {
		return reply, 0, err
	}
	req.Header.Set("Content-Type", "application/x-amz-json-1.1")
	req.Header.Set("X-Amz-Target", "AmazonSSM.GetParameter")
	if err := v4.NewSigner().SignHTTP(ctx, credentials, req, fmt.Sprintf("%x", sha256.Sum256(body)), "ssm", s.AWS.Region, time.Now()); err != nil {
		return reply, 0, err
	}
	res, err := cmp.Or[aws.HTTPClient](s.AWS.HTTPClient, http.DefaultClient).Do(req)
	if err != nil {
		return reply, 0, err
	}
	defer res.Body.Close()
	if err = json.NewDecoder(res.Body).Decode(&reply); res.StatusCode != http.StatusOK {
		err = errors.New(strings.TrimSpace(fmt.Sprintf("SSM answered %d %s %s", res.StatusCode, reply.Error, reply.Message)))
	}
	return reply, res.StatusCode, err
}

func (s signedSSM) endpoint() string {
	switch region := s.AWS.Region; {
	case s.AWS.BaseEndpoint != nil:
		return strings.TrimSuffix(*s.AWS.BaseEndpoint, "/")
	case strings.HasPrefix(region, "cn-"):
		return "https://ssm." + region + ".amazonaws.com.cn"
	case strings.HasPrefix(region, "eusc-"):
		return "https://ssm." + region + ".amazonaws.eu"
	default:
		return "https://ssm." + region + ".amazonaws.com"
	}
}
