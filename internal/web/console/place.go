package console

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/json"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// place is what a page or a form is about. It travels in the URL encrypted for
// one session, so reloading and going back work, and yet no email address or
// account id reaches a log or the browser's history. It also carries an id
// exactly, where a form field would rewrite its line breaks.
type place struct {
	// Query is what was searched for.
	Query string `json:"q,omitempty"`
	// Account is whom a form gives access to.
	Account entitlement.AccountID `json:"a,omitempty"`
	// Notice says what the action before this page did.
	Notice string `json:"n,omitempty"`
}

func (s session) placeCipher() cipher.AEAD {
	// Neither call can fail with a key of SHA-256's length.
	block, _ := aes.NewCipher(s.derive("place"))
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

// url is the address of one of the console's routes, such as "account", at a place.
func (s session) url(route string, p place) string {
	plain, _ := json.Marshal(p) // Strings always marshal.
	return Path + "/" + route + "?at=" + base64.RawURLEncoding.EncodeToString(s.placeCipher().Seal(nil, nil, plain, nil))
}

// unseal reads the place that url wrote. No text is no place.
func (s session) unseal(text string) (p place, err error) {
	if text == "" {
		return p, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err == nil {
		data, err = s.placeCipher().Open(nil, nil, data, nil)
	}
	if err != nil {
		return p, errStaleLink
	}
	err = json.Unmarshal(data, &p)
	return p, err
}
