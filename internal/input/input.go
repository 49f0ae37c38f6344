// Package input refuses what a caller got wrong, in the same way for every use case.
package input

import (
	"fmt"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Error is a request that is wrong in itself. Its text says how.
type Error string

func (e Error) Error() string { return string(e) }

// Errorf makes an Error.
func Errorf(format string, args ...any) error { return Error(fmt.Sprintf(format, args...)) }

// CheckAccount returns an Error if id cannot name an account.
func CheckAccount(id entitlement.AccountID) error {
	if err := id.Check(); err != nil {
		return Error(err.Error())
	}
	return nil
}
