//go:build moto

package apptest

import (
	"os"
	"strings"
)

// Endpoint is the AWS emulator that tests run against: the embedded one, or with the moto tag the one at MOTO_URL.
func Endpoint() string {
	url := os.Getenv("MOTO_URL")
	if !strings.HasPrefix(url, "http://127.0.0.1:") {
		panic("the moto tag needs MOTO_URL=http://127.0.0.1:PORT")
	}
	return url
}
