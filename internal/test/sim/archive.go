package sim

import (
	"context"

	"github.com/paidup-dev/paidup/internal/aws/dynamo"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/record"
)

// withArchive adds an account's archived sources to it, as the table holds them at this instant.
// Commits are judged on the whole. Access is judged on the record alone, which is all that a check reads.
func (w *world) withArchive(account *record.Account) *record.Account {
	whole := new(*account)
	var err error
	if whole.Access, err = engine.NewReader(dynamo.New(w.table, tableName), w.clock, 0).AllSources(context.Background(), account); err != nil {
		w.fail(Progress, "%v", err)
	}
	return whole
}
