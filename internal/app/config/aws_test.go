package config_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/paidup-dev/paidup/internal/app/config"
)

const stall = 50 * time.Millisecond

// stallingConn stands for a writer that loses the processor just after its bytes have gone.
type stallingConn struct{ net.Conn }

func (c stallingConn) Write(p []byte) (int, error) {
	defer time.Sleep(stall)
	return c.Conn.Write(p)
}

func TestAQuickAnswerToALongRequestIsReadWhole(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_ = http.NewResponseController(w).Flush()
		time.Sleep(3 * stall)
		_, _ = io.WriteString(w, `{"Item":{"pk":{"S":"found"}}}`)
	}))
	defer server.Close()
	cfg := config.EmulatorAWS(server.URL)
	cfg.RetryMaxAttempts = 1
	cfg.HTTPClient = config.HideWriterTo(&http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			return stallingConn{conn}, err
		},
	}})

	out, err := dynamodb.NewFromConfig(cfg).GetItem(t.Context(), &dynamodb.GetItemInput{
		TableName: aws.String("table"),
		Key:       map[string]types.AttributeValue{"pk": &types.AttributeValueMemberS{Value: strings.Repeat("k", 20000)}},
	})
	if err != nil || len(out.Item) != 1 {
		t.Fatalf("got %v, %v; want the item", out, err)
	}
}
