package entitlement

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode"
)

// Payer is a digest of an email address, and the only form in which one is kept. It is empty for no address.
type Payer string

// PayerOf gives the same Payer for an address in any letter case.
func PayerOf(address string) Payer {
	if address = strings.TrimSpace(address); address == "" {
		return ""
	}
	sum := sha256.Sum256([]byte("paidup payer\n" + strings.Map(lower, address)))
	return Payer(hex.EncodeToString(sum[:16]))
}

// lower leaves alone a letter that only looks like another's capital, such as
// the Kelvin sign, so that an address spelt with one cannot pass for someone else's.
func lower(r rune) rune {
	if small := unicode.ToLower(r); unicode.ToUpper(small) == r {
		return small
	}
	return r
}
