package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

// sendTimeout is the gateway's own limit.
const sendTimeout = 30 * time.Second

// sent is the receiver's answer.
type sent struct {
	Status int    `json:"status"`
	Body   string `json:"body"`
	header http.Header
}

func (s *session) sendCommand() *cobra.Command {
	var target string
	var asLambda bool
	cmd := &cobra.Command{
		Use: "send FILE", Short: "Sign an event freshly and post it, or print it as a Lambda event", Args: takes(1, 1),
		Long: `Sign an event freshly and post it, or print it as a Lambda event. FILE may be "-" for stdin.

It signs with the installation's stored secret; with no installation, with STRIPE_WEBHOOK_SECRET.
Exit 1 means that the receiver did not answer 200.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			body, err := s.readText(args[0], webhook.MaxBody)
			if err != nil {
				return err
			}
			if _, _, err := ledger.Parse(body, false); err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			key, url, err := s.signingSecret(ctx)
			if err != nil {
				return err
			}
			now, err := s.clock(ctx)
			if err != nil {
				return err
			}
			header := http.Header{"Content-Type": {"application/json"}, "Stripe-Signature": {webhook.Sign(body, now(), key)}}
			if asLambda {
				return writeJSON(s.Stdout, lambdaio.GatewayEvent(http.MethodPost, webhook.Path, header, body), "")
			}
			if url = cmp.Or(target, url); url == "" {
				return errors.New("say where to post it with --url")
			}
			answer, err := post(ctx, &http.Client{Timeout: sendTimeout}, strings.TrimSuffix(strings.TrimSuffix(url, "/"), webhook.Path)+webhook.Path, header, body)
			if err != nil {
				return err
			}
			if s.hasSandbox() && answer.Status == http.StatusOK {
				s.note("An event only makes paidup read Stripe again, and this one has changed nothing at the stand-in.\n" +
					"To buy, decline, refund or move time, see paidup sandbox --help.")
			}
			return verdict(s, answer, answer.Status == http.StatusOK, func() { s.say("%d %s", answer.Status, answer.Body) })
		},
	}
	cmd.Flags().StringVar(&target, "url", "", "post to this `URL` instead of the installation's")
	cmd.Flags().BoolVar(&asLambda, "lambda", false, "print an API Gateway event for sam local invoke, good for five minutes")
	return cmd
}

// signingSecret returns a secret to sign with, and the installation's URL if there is one.
func (s *session) signingSecret(ctx context.Context) (key, url string, err error) {
	list, url := s.Getenv("STRIPE_WEBHOOK_SECRET"), s.Getenv("PAIDUP_URL")
	if a, err := s.open(ctx); err == nil {
		url = a.Settings.URL
		if list, err = a.Secrets.Get(ctx, secret.WebhookSecret); err != nil {
			return "", "", err
		}
	} else if list == "" || !errors.Is(err, errNoInstallation) {
		return "", "", err
	}
	secrets, _ := secret.Split(list)
	if len(secrets) == 0 {
		return "", "", fmt.Errorf("the secret %s %w", secret.WebhookSecret, secret.ErrNotSet)
	}
	return secrets[0], url, nil
}

func post(ctx context.Context, client *http.Client, url string, header http.Header, body []byte) (sent, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return sent{}, err
	}
	req.Header = header
	res, err := client.Do(req)
	if err != nil {
		return sent{}, err
	}
	defer res.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(res.Body, webhook.MaxBody))
	return sent{Status: res.StatusCode, Body: string(bytes.TrimSpace(answer)), header: res.Header}, err
}

// readText reads a file, or stdin for "-", as UTF-8 with no byte-order mark.
func (s *session) readText(path string, limit int) ([]byte, error) {
	source := s.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	if err == nil && len(text) > limit {
		err = fmt.Errorf("%s is over the limit of %d KiB", path, limit>>10)
	}
	return text, err
}
