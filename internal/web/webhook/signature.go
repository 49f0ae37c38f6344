package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Tolerance is how far a signature's time may be from our clock, either way.
const Tolerance = 5 * time.Minute

// signature is a parsed Stripe-Signature header.
type signature struct {
	signed time.Time
	macs   [][]byte
}

// parseSignature reads the time and every v1 value, and passes over other pairs.
func parseSignature(header string) (signature, error) {
	var s signature
	for pair := range strings.SplitSeq(header, ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); name {
		case "t":
			if seconds, err := strconv.ParseInt(value, 10, 64); err == nil {
				s.signed = time.Unix(seconds, 0)
			}
		case "v1":
			if mac, err := hex.DecodeString(value); err == nil && len(mac) == sha256.Size {
				s.macs = append(s.macs, mac)
			}
		}
	}
	if s.signed.IsZero() || len(s.macs) == 0 {
		return s, errors.New("the Stripe-Signature header is missing or malformed")
	}
	return s, nil
}

func (s signature) fresh(now time.Time) bool { return now.Sub(s.signed).Abs() <= Tolerance }

// verifies reports whether any of the secrets signed the body. An empty secret verifies nothing.
func (s signature) verifies(body []byte, secrets []string) bool {
	return slices.ContainsFunc(secrets, func(secret string) bool {
		want := mac(body, s.signed, secret)
		return secret != "" && slices.ContainsFunc(s.macs, func(got []byte) bool { return hmac.Equal(got, want) })
	})
}

func mac(body []byte, at time.Time, secret string) []byte {
	h := hmac.New(sha256.New, []byte(secret))
	h.Write(append(strconv.AppendInt(nil, at.Unix(), 10), '.'))
	h.Write(body)
	return h.Sum(nil)
}

// Sign makes the Stripe-Signature header that Stripe would send with body.
func Sign(body []byte, at time.Time, secret string) string {
	return fmt.Sprintf("t=%d,v1=%x", at.Unix(), mac(body, at, secret))
}
