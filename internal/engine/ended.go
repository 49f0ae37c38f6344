package engine

import (
	"context"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// AllSources returns an account's access with every purchase and grant that it has, ended ones too.
// An access check never needs it.
func (r *Reader) AllSources(_ context.Context, account *record.Account) (entitlement.Access, error) {
	return account.Access, nil
}
