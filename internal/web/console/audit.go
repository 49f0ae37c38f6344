package console

import (
	"context"
	"fmt"
	"iter"

	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// auditRow is an entry, with what its subject's own record adds.
type auditRow struct {
	*record.Audit
	Detail string
}

type auditView struct {
	rows[auditRow]
	Actions []record.Action
}

func (v *visit) audit(ctx context.Context) error {
	page, err := v.auditRows(ctx, v.list("audit"), pageRows)
	if err != nil {
		return err
	}
	return show(v, "audit", "Audit", attempt{}, auditView{page, []record.Action{
		record.ActionGrant, record.ActionRevoke, record.ActionLink, record.ActionSync, record.ActionReplay, record.ActionDismiss,
		record.ActionDismissFinding, record.ActionReopenFinding, record.ActionRedrive, record.ActionReconcile, record.ActionCatalogPush, record.ActionCatalogRollback,
		record.ActionKeyCreate, record.ActionKeyRevoke, record.ActionEmailTemplate, record.ActionErase, record.ActionSetup,
	}})
}

func (v *visit) auditRows(ctx context.Context, l list, size int) (rows[auditRow], error) {
	r, err := l.newestFirst(record.AuditTrail)
	if err != nil {
		return rows[auditRow]{}, err
	}
	entries, lastDay := v.Store.List(ctx, r), ""
	if l.Account != "" {
		// An account's entries have cursors of their own, so its last day is applied to the records.
		entries = before(v.Store.Under(ctx, record.AuditOf(l.Account)), l.Get("before"))
		r, _ = l.with("before", "").newestFirst(record.AuditTrail)
		lastDay = r.Before
	}
	page, err := pageOf(ctx, v.Store, entries, size, func(a *record.Audit) bool {
		return (l.Get("action") == "" || l.Get("action") == string(a.Action)) &&
			(l.Account == "" || a.Account == l.Account) && (lastDay == "" || record.Sortable(a.At) < lastDay)
	})
	if err != nil {
		return rows[auditRow]{}, fmt.Errorf("read the audit list: %w", err)
	}
	grants := map[string]*record.Grant{}
	var unread []*record.Grant
	for _, a := range page.Records {
		if (a.Action == record.ActionGrant || a.Action == record.ActionRevoke) && grants[a.Subject] == nil {
			grants[a.Subject] = record.NewGrant(a.Subject)
			unread = append(unread, grants[a.Subject])
		}
	}
	result := rows[auditRow]{List: l, Next: l.next(page.Cursor)}
	if err := record.GetAll(ctx, v.Store, unread); err != nil {
		return result, fmt.Errorf("read the audit list's grants: %w", err)
	}
	for _, a := range page.Records {
		row := auditRow{Audit: a}
		if g := grants[a.Subject]; g != nil && g.Exists() {
			row.Detail = g.Gives() + " from " + prose.Day(g.Start()) + " " + prose.Until(g.End())
		}
		result.Rows = append(result.Rows, row)
	}
	return result, nil
}

// before leaves out the entries of a descending walk down to a cursor.
func before(entries iter.Seq2[record.Entry, error], cursor string) iter.Seq2[record.Entry, error] {
	return func(yield func(record.Entry, error) bool) {
		for entry, err := range entries {
			if (err != nil || cursor == "" || entry.Cursor < cursor) && !yield(entry, err) {
				return
			}
		}
	}
}
