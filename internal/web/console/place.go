package console

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// place is what a page or a form is about. It travels in the URL, sealed with the
// installation's key, so that an address opens for any operator and yet no email address or
// account id reaches a log. It also carries an id exactly, where a form field would rewrite its line breaks.
type place struct {
	// Query is what was searched for.
	Query string `json:"q,omitempty"`
	// Account is whom a form gives access to.
	Account entitlement.AccountID `json:"a,omitempty"`
	// Notice says what the action before this page did, and Warning what is odd about it.
	// They are shown once, and are no part of the address.
	Notice, Warning string `json:"-"`
}

// url is the address of one of the console's routes, such as "account", at a place.
func (v *visit) url(route string, p place) string {
	if p.Query == "" && p.Account == "" {
		return Path + "/" + route
	}
	plain, _ := json.Marshal(p) // Strings always marshal.
	return Path + "/" + route + "?at=" + v.addresses.seal(string(plain))
}

// placeAt reads the place that url wrote. No text is no place.
func (v *visit) placeAt(text string) (p place, err error) {
	if text == "" {
		return p, nil
	}
	plain, ok := v.addresses.open(text)
	if !ok {
		return p, errBrokenLink
	}
	err = json.Unmarshal([]byte(plain), &p)
	return p, err
}

// addressKey seals every place. It is made on first use and never changes, so that a link in a ticket goes on working.
type addressKey struct {
	record.Meta `json:"-"`
	Secret      string `json:"secret"`
}

func (s *server) loadAddressKey(ctx context.Context) (sealer, error) {
	key := &addressKey{Meta: record.Meta{Key: record.Key{Partition: "console", Sort: "addresses"}}}
	err := record.Retry(func() error {
		if err := s.Store.Get(ctx, key); err != nil || key.Exists() {
			return err
		}
		key.Secret = rand.Text()
		return s.Store.Commit(ctx, record.Put(key))
	})
	if err != nil {
		return "", fmt.Errorf("load the key for the console's addresses: %w", err)
	}
	return sealer(key.Secret), nil
}

// sealer is a secret that encrypts and authenticates text.
type sealer string

// derive makes a key for one purpose.
func (s sealer) derive(purpose string) []byte {
	mac := hmac.New(sha256.New, []byte(s))
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

func (s sealer) cipher() cipher.AEAD {
	// Neither call can fail with a key of SHA-256's length.
	block, _ := aes.NewCipher(s.derive("seal"))
	aead, _ := cipher.NewGCM(block)
	return aead
}

// seal takes its nonce from the text, so that one page has one address.
func (s sealer) seal(text string) string {
	aead := s.cipher()
	nonce := s.derive("nonce:" + text)[:aead.NonceSize()]
	return base64.RawURLEncoding.EncodeToString(append(nonce, aead.Seal(nil, nonce, []byte(text), nil)...))
}

func (s sealer) open(sealed string) (text string, ok bool) {
	aead := s.cipher()
	data, err := base64.RawURLEncoding.DecodeString(sealed)
	if err != nil || len(data) < aead.NonceSize() {
		return "", false
	}
	plain, err := aead.Open(nil, data[:aead.NonceSize()], data[aead.NonceSize():], nil)
	return string(plain), err == nil
}
