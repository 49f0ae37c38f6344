package console

import (
	"crypto/rand"
	"net"
	"net/url"
)

// Loopback lets whoever started this process in without a key.
type Loopback struct{ operator, token string }

// NewLoopback makes a token that signs in as operator until the process ends.
func NewLoopback(operator string) *Loopback { return &Loopback{operator, rand.Text()} }

// SignInPath is the link that signs in.
func (l *Loopback) SignInPath() string { return Path + "/enter?token=" + l.token }

// accepts reports whether secret is this process's token. A nil Loopback accepts nothing.
func (l *Loopback) accepts(secret string) bool { return l != nil && sameSecret(secret, l.token) }

// IsLoopback reports whether a host, with or without a port, can only mean this machine.
func IsLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return name == "localhost" || net.ParseIP(name).IsLoopback()
}
