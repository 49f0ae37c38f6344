package migrate

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// Format 2 kept, for each stream of a source's credits, its recent windows with their sizes and spending, and a debt.
// Format 3 keeps a ledger: the parts that lots are worked out from, and a tally for each lot. Debts are not carried over.

// ledgersOfAccount migrates an account's sources and its free allowance, whose rollover went back for ever.
func ledgersOfAccount(account object) {
	for _, source := range account.children("sources") {
		ledgerOf(source, account.child("plans"))
	}
	if account.has("id") || account.has("free_spent") {
		account["first_spend"] = "2001-01-01T00:00:00Z"
	}
	if account.has("free_spent") {
		account["free_spent"] = tallies(account.children("free_spent"), true)
	}
}

func ledgerOfArchived(archived object) { ledgerOf(archived.child("source"), nil) }

// ledgerOfOwnerless migrates what waits in a purchase that has no account.
func ledgerOfOwnerless(purchase object) { ledgerOf(purchase, nil) }

func ledgerOf(source, plans object) {
	terms, streams, ledger := source.child("terms"), source.children("spent"), object{}
	for _, field := range []string{"began", "paid", "refunded"} {
		if terms.has(field) {
			ledger[field] = terms[field]
		}
	}
	isSubscription := source.text("kind") == "subscription"
	if spent := tallies(streams, !isSubscription); len(spent) > 0 {
		ledger["tallies"] = spent
	}
	if isSubscription {
		keepLots(ledger, source, plans)
	}
	for _, holding := range source.children("holdings") {
		delete(holding, "billed")
	}
	delete(source, "terms")
	if delete(source, "spent"); len(ledger) > 0 {
		source["ledger"] = ledger
	}
}

// tallies gives one to each window that was spent from. With sizes, one that has ended also keeps the size that it had.
func tallies(streams []object, sizes bool) (all []any) {
	for _, stream := range streams {
		for _, w := range stream.children("windows") {
			tally := object{"feature": stream["feature"], "from": w["from"], "spent": number(w, "spent")}
			if w["next"] != nil {
				tally["every"], tally["next"] = stream["every"], w["next"]
			} else if stream.has("slot") {
				tally["slot"] = stream["slot"]
			}
			if sizes && ended(stream, w) && w.has("expires") && !w.flag("revoked") {
				tally["kept"] = w["size"]
			}
			if w.has("spent") || tally.has("kept") {
				all = append(all, tally)
			}
		}
	}
	return all
}

func ended(stream, window object) bool {
	return window["next"] != nil && window.text("next") <= stream.text("through")
}

// keepLots gives a subscription's ledger the parts that keep its lots as they were until it is read again:
// one for each allowance that it holds, from its open window on, and one for each other window.
func keepLots(ledger, source, plans object) {
	terms, streams, running := source.child("terms"), source.children("spent"), map[int]bool{}
	for _, holding := range source.children("holdings") {
		features := plans.child(holding.text("plan")).child("features")
		for _, feature := range slices.Sorted(maps.Keys(features)) {
			allowance := features.child(feature)
			if !allowance.has("credits") {
				continue
			}
			every, from := holding.child("billed"), terms.text("began")
			if allowance.has("every") {
				every = object{"interval": allowance["every"]}
			}
			for i, stream := range streams {
				if stream.text("feature") == feature && maps.Equal(stream.child("every"), every) {
					running[i], from = true, max(from, stream.text("through"))
					if windows := stream.children("windows"); len(windows) > 0 && !ended(stream, windows[len(windows)-1]) {
						from = windows[len(windows)-1].text("from")
					}
				}
			}
			part := keptPart(every, feature, allowance, from, funded(source, holding), terms.text("anchor"))
			part["quantity"], part["gratis"] = holding["quantity"], source.text("rule") == "trial"
			part["renews"] = !source.flag("scheduled") && source.text("rule") != "canceled_paid_time_kept"
			ledger.add("parts", part)
		}
	}
	for i, stream := range streams {
		for _, w := range stream.children("windows") {
			if running[i] && !ended(stream, w) || w["next"] == nil {
				continue
			}
			size := object{"credits": w["size"], "expires": number(w, "expires")}
			part := keptPart(stream.child("every"), stream.text("feature"), size, w.text("from"), w.text("next"), w.text("next"))
			if w.flag("revoked") {
				part["state"] = "refunded"
			}
			ledger.add("parts", part)
		}
	}
}

func keptPart(every object, feature string, allowance object, from, until, anchor string) object {
	part := object{"kind": "kept", "quantity": 1, "own": object{feature: allowance}, "from": from, "until": until, "anchor": anchor}
	maps.Copy(part, every)
	return part
}

// funded is the time from which a holding got no more lots. One that ended before its subscription had the same leeway or grace.
func funded(source, holding object) string {
	end := cmp.Or(source.child("terms").text("funded"), source.child("terms").text("began"))
	until, _ := time.Parse(time.RFC3339, source.text("until"))
	paid, _ := time.Parse(time.RFC3339, source.text("paid_until"))
	if own, err := time.Parse(time.RFC3339, holding.text("until")); err == nil && own.Before(until) {
		end = min(end, own.Add(paid.Sub(until)).Format(time.RFC3339))
	}
	return end
}

func number(o object, field string) json.Number {
	n, _ := o[field].(json.Number)
	return cmp.Or(n, "0")
}
