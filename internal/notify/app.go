package notify

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/record"
)

// maxDrained is the longest reply that is worth reading to save a connection.
const maxDrained = 256 << 10

// NewSecret makes a signing secret in the form that Standard Webhooks libraries take.
func NewSecret() string {
	key := make([]byte, 32)
	rand.Read(key)
	return "whsec_" + base64.StdEncoding.EncodeToString(key)
}

// Payload is the body that the app receives.
type Payload struct {
	ID        string                  `json:"id"`
	Type      record.Topic            `json:"type"`
	Timestamp time.Time               `json:"timestamp"`
	Data      record.NotificationData `json:"data"`
}

// App posts notifications to the app's URL.
type App struct {
	URL string
	// Secrets is a comma-separated list. Each signs, so that one can be replaced without a gap.
	Secrets *secret.Cached
	// Transport replaces the network.
	Transport http.RoundTripper
	Now       func() time.Time
}

// Send implements Sender. Only a 2xx counts as delivered; a redirect is not followed.
func (a *App) Send(ctx context.Context, n *record.Notification) error {
	body, err := json.Marshal(Payload{ID: n.ID, Type: n.Topic, Timestamp: n.Created.UTC(), Data: n.Data})
	if err != nil {
		return err
	}
	now := a.Now()
	signatures, err := a.sign(ctx, n.ID, now, body)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.URL, bytes.NewReader(body))
	if err != nil {
		return errors.New("the notification URL is not valid")
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(standardwebhooks.HeaderWebhookID, n.ID)
	req.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	req.Header.Set(standardwebhooks.HeaderWebhookSignature, signatures)

	client := http.Client{Transport: a.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	res, err := client.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("the app did not answer: %w", failure.Err) // The URL may hold a token.
	} else if err != nil {
		return err
	}
	defer res.Body.Close()
	_, _ = io.CopyN(io.Discard, res.Body, maxDrained) // A connection is reused only if its reply was read to the end.
	if res.StatusCode/100 != 2 {
		return fmt.Errorf("the app answered %d", res.StatusCode)
	}
	return nil
}

func (a *App) sign(ctx context.Context, id string, at time.Time, body []byte) (string, error) {
	list, err := a.Secrets.Get(ctx)
	if err != nil {
		return "", err
	}
	secrets, _ := secret.Split(list)
	signatures := make([]string, len(secrets))
	for i, s := range secrets {
		signer, err := standardwebhooks.NewWebhook(s)
		if err != nil {
			return "", fmt.Errorf("the secret %s must be whsec_ followed by base64", a.Secrets.Name)
		}
		if signatures[i], err = signer.Sign(id, at, body); err != nil {
			return "", err
		}
	}
	return strings.Join(signatures, " "), nil
}
