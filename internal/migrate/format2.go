package migrate

import (
	"slices"
	"strings"
)

// toFormat2 gives purchases and sources their kinds, invoices' lines their spans, and history entries their effects.
var toFormat2 = step{
	subscription: {nameKind, spanLines},
	order:        {nameKind},
	change:       {noteOnly},
	account:      {nameKinds, markUnreviewed},
	run:          {addWatermarks},
}

func nameKinds(account object) {
	for _, source := range account.children("sources") {
		nameKind(source)
	}
}

// markUnreviewed gives an account that may have been flagged a review that matches none, so that its next write replaces or deletes the flag.
func markUnreviewed(account object) {
	if slices.ContainsFunc(account.children("sources"), func(source object) bool { return source.has("problems") }) {
		account.fill("review", object{"worst": "unreviewed", "until": nil})
	}
}

// addWatermarks lets a run that listed no charges be resumed, with those made since it started.
func addWatermarks(run object) {
	if !run.has("next") {
		run["previous"], run["next"] = object{"since": run["started"]}, object{"since": run["started"]}
	}
}

// nameKind goes by the id, since every order of format 1 is a Checkout Session.
func nameKind(o object) {
	switch id := o.text("id"); {
	case strings.HasPrefix(id, "sub_"):
		o.fill("kind", "subscription")
	case strings.HasPrefix(id, "cs_"):
		o.fill("kind", "order")
	default:
		o.fill("kind", "grant")
	}
}

// spanLines gives each line the span that format 1 implied: its invoice's own period or, for a change, the rest of
// the period that it fell in. Each credited price becomes a line, and a draft that a renewal has passed was held.
func spanLines(purchase object) {
	sub := purchase.child("subscription")
	if sub == nil || sub.flag("itemized") {
		return
	}
	periodEnd, renewedSince := sub["end"], false
	for _, invoice := range slices.Backward(sub.children("invoices")) {
		from, until, opens := invoice["created"], periodEnd, invoice.has("end")
		if opens {
			from, until, periodEnd = invoice["start"], invoice["end"], invoice["start"]
		}
		for _, line := range invoice.children("lines") {
			line["start"], line["end"] = from, until
		}
		for _, price := range invoice.list("credited") {
			invoice.add("credits", object{"price": price, "start": from, "end": until})
		}
		if renewedSince && invoice.text("state") == "draft" {
			invoice["held"] = true
		}
		renewedSince = renewedSince || opens
	}
}

// noteOnly marks a history entry that has no effect. A subscription's decision still says how long its unnamed plan lasted.
func noteOnly(entry object) {
	if entry.has("kind") {
		return
	}
	entry["kind"] = "noted"
	if source, decision := entry.text("source"), entry.child("decision"); strings.HasPrefix(source, "sub_") && decision.has("until") {
		entry.add("has", object{"source": source, "plan": "", "quantity": 1, "until": decision["until"]})
	}
}
