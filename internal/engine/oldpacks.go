package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// OldPack is the id of an order that an import may not store, since the catalogue would refill it.
type OldPack string

func (p OldPack) Error() string { return string(p) + ": " + OldPacksError(1).Error() }

// OldPacksError counts the packs that stop an import or a push.
type OldPacksError int

func (n OldPacksError) Error() string {
	return fmt.Sprintf("%s of credits sold before paidup was installed would be given again in full, spent or not. "+
		"In the catalogue, set credits_from to the date of your switch, or to always if that is meant; then push it, and import", prose.Count(int(n), "pack"))
}

// CheckPack returns an OldPack for an unseen purchase that an import may not store. Until one run has finished, any run counts as an import.
func (r *Reader) CheckPack(ctx context.Context, f entitlement.Facts, catalog entitlement.Catalog, cause record.Cause) error {
	if f.Kind != entitlement.KindOrder || catalog.CreditsFrom != 0 {
		return nil
	}
	now := entitlement.At(r.clock())
	source := entitlement.SourceOf(f, "", now, catalog).Succeeding(entitlement.Ledger{}, entitlement.Reading{Catalog: catalog, Facts: f})
	if !catalog.GivesPack(source, now) {
		return nil
	}
	schedule, err := record.Fetch(ctx, r.store, record.NewSchedule())
	if err == nil && (cause.Quiet || schedule.Finished == 0) && catalog.Refills(source, cmp.Or(schedule.Installed, now), now) {
		return OldPack(f.ID)
	}
	return wrap("load the schedule", err)
}
