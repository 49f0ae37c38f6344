// Package apikey makes, checks and revokes the keys that the API takes.
package apikey

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// ErrInvalid means that a key is malformed, unknown or revoked.
var ErrInvalid = errors.New("the API key is missing, wrong or revoked")

// RevokedError is the ErrInvalid of a key that is right and has been revoked. Only its holder can cause it.
type RevokedError struct {
	Name string
	At   record.Time
}

func (e RevokedError) Error() string { return ErrInvalid.Error() }

func (e RevokedError) Unwrap() error { return ErrInvalid }

var (
	// A key is its public id and 130 random bits, too many to guess, so a fast hash is enough.
	keyShape  = regexp.MustCompile(`^paidup_([a-z2-7]{12})_[A-Z2-7]{26}$`)
	nameShape = regexp.MustCompile(`^[\pL\pN][\pL\pN ._@+-]{0,63}$`)
	// scopes is in order of power.
	scopes = []record.Scope{record.ScopeRead, record.ScopeBilling, record.ScopeWrite, record.ScopeOperator}
)

// Key is what may be shown of an API key.
type Key struct {
	ID      string       `json:"id"`
	Name    string       `json:"name"`
	Scope   record.Scope `json:"scope"`
	Created time.Time    `json:"created"`
	Revoked *time.Time   `json:"revoked,omitempty"`
}

func public(k *record.APIKey) Key {
	return Key{ID: k.ID, Name: k.Name, Scope: k.Scope, Created: k.Created.UTC(), Revoked: k.Revoked.OrNil()}
}

// Allows reports whether the key may do what needs that scope.
func (k Key) Allows(need record.Scope) bool {
	return slices.Index(scopes, k.Scope) >= slices.Index(scopes, need)
}

// Operator is the name under which the key's actions are recorded.
func (k Key) Operator() string { return "key:" + k.Name }

// Keys manages API keys. It is safe for concurrent use.
type Keys struct {
	Store record.Store
	Now   func() time.Time

	cache cache
}

// Create makes a key and returns its secret, which is not stored and cannot be shown again.
func (k *Keys) Create(ctx context.Context, name string, scope record.Scope, by record.Actor) (Key, string, error) {
	if !nameShape.MatchString(name) {
		return Key{}, "", fmt.Errorf("the name %q will not do: use up to 64 letters, digits, spaces and . _ @ + -", name)
	}
	if !slices.Contains(scopes, scope) {
		return Key{}, "", fmt.Errorf("%q is not a scope: use read, billing, write or operator", scope)
	}
	existing, err := k.List(ctx)
	if err != nil {
		return Key{}, "", err
	}
	if slices.ContainsFunc(existing, func(key Key) bool { return key.Name == name && key.Revoked == nil }) {
		return Key{}, "", fmt.Errorf("a key named %q exists, and the audit list tells keys by name: choose another, or revoke that one", name)
	}
	key := record.NewAPIKey(strings.ToLower(rand.Text()[:12]))
	secret := "paidup_" + key.ID + "_" + rand.Text()[:26]
	key.Name, key.Scope, key.Hash, key.Created = name, scope, hash(secret), entitlement.At(k.Now())
	audit := record.NewAudit(k.Now(), by, record.ActionKeyCreate, fmt.Sprintf("%s (%s)", name, scope), "")
	defer k.cache.expectNewKey()
	return public(key), secret, k.Store.Commit(ctx, record.Set(key), record.Set(audit))
}

func hash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

func (k *Keys) all(ctx context.Context) ([]*record.APIKey, error) {
	keys, err := record.Collect[record.APIKey](ctx, k.Store, k.Store.Under(ctx, record.AllAPIKeys()), 0)
	slices.SortFunc(keys, func(a, b *record.APIKey) int {
		return cmp.Or(cmp.Compare(a.Created, b.Created), cmp.Compare(a.Name, b.Name))
	})
	return keys, err
}

// List returns every key, oldest first.
func (k *Keys) List(ctx context.Context) ([]Key, error) {
	stored, err := k.all(ctx)
	keys := make([]Key, len(stored))
	for i, key := range stored {
		keys[i] = public(key)
	}
	return keys, err
}

// Revoke ends the key with that id or name.
func (k *Keys) Revoke(ctx context.Context, idOrName string, by record.Actor) (Key, error) {
	keys, err := k.all(ctx)
	if err != nil {
		return Key{}, err
	}
	i := slices.IndexFunc(keys, func(key *record.APIKey) bool { return key.Revoked == 0 && (key.ID == idOrName || key.Name == idOrName) })
	if i < 0 {
		return Key{}, fmt.Errorf("no working key has the id or name %q: see paidup keys list", idOrName)
	}
	key := keys[i]
	key.Revoked = entitlement.At(k.Now())
	return public(key), k.Store.Commit(ctx, record.Set(key), record.Set(record.NewAudit(k.Now(), by, record.ActionKeyRevoke, key.Name, "")))
}

// Check says whose secret it is. Any error but ErrInvalid means that it could not tell.
func (k *Keys) Check(ctx context.Context, secret string) (Key, error) {
	parts := keyShape.FindStringSubmatch(secret)
	if parts == nil {
		return Key{}, ErrInvalid
	}
	key, err := k.find(ctx, parts[1])
	if err != nil {
		return Key{}, err
	}
	if subtle.ConstantTimeCompare(key.Hash, hash(secret)) != 1 {
		return Key{}, ErrInvalid
	}
	if key.Revoked != 0 {
		return Key{}, RevokedError{key.Name, key.Revoked}
	}
	return public(key), nil
}
