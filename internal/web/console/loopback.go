package console

import (
	"crypto/rand"
	"net"
	"net/url"
	"sync"
)

// Loopback lets whoever started this process in without a key.
type Loopback struct {
	operator, token string
	// sessions holds the secret of each session that the token has begun, until it signs out.
	sessions sync.Map
}

// NewLoopback makes a token that signs in as operator until the process ends.
func NewLoopback(operator string) *Loopback { return &Loopback{operator: operator, token: rand.Text()} }

// SignInPath is the link that signs in.
func (l *Loopback) SignInPath() string { return Path + "/enter?token=" + l.token }

// accepts reports whether secret is this process's token. A nil Loopback accepts nothing.
func (l *Loopback) accepts(secret string) bool { return l != nil && sameSecret(secret, l.token) }

func (l *Loopback) begin() sealer {
	secret := sealer(rand.Text())
	l.sessions.Store(secret, true)
	return secret
}

func (l *Loopback) has(secret sealer) bool {
	if l == nil {
		return false
	}
	_, found := l.sessions.Load(secret)
	return found
}

// end ends a session, and reports whether it was one of these.
func (l *Loopback) end(secret sealer) bool {
	return l != nil && l.sessions.CompareAndDelete(secret, true)
}

// IsLoopback reports whether a host, with or without a port, can only mean this machine.
func IsLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return name == "localhost" || net.ParseIP(name).IsLoopback()
}
