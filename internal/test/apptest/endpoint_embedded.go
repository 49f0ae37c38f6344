//go:build !moto

package apptest

import "github.com/paidup-dev/paidup/internal/sandbox/local"

// Endpoint is the AWS emulator that tests run against: the embedded one, or with the moto tag the one at MOTO_URL.
func Endpoint() string { return local.Emulator() }
