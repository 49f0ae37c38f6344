package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// AnyPort is a loopback address with a port of the system's choosing.
const AnyPort = "127.0.0.1:0"

// Server is an address that is being listened on.
type Server struct {
	URL      string
	listener net.Listener
}

// Listen takes an address, until the context ends. Requests wait for Serve.
func Listen(ctx context.Context, address string) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	return &Server{URL: "http://" + listener.Addr().String(), listener: listener}, nil
}

// Serve answers requests until the address is given up.
func (s *Server) Serve(h http.Handler) error {
	server := http.Server{Handler: h, ReadHeaderTimeout: 10 * time.Second}
	if err := server.Serve(s.listener); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return server.Close()
}

// ServeStandIn puts a stand-in on loopback until the context ends, and points the options at it.
func ServeStandIn(ctx context.Context, shop *stripefake.Stripe, webhookSecret string, o *Options) error {
	server, err := Listen(ctx, AnyPort)
	if err != nil {
		return err
	}
	go server.Serve(shop) //nolint:errcheck // If it stops, every call to Stripe says so.
	o.StripeKey, o.StripeURL, o.WebhookSecret = shop.Key(), server.URL, webhookSecret
	o.Ports = func(p *app.Ports) { p.Now = shop.Now }
	return nil
}
