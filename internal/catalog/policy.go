package catalog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// setting ties a key under policy to its field: a duration, or else an effect.
type setting struct {
	key      string
	duration *time.Duration
	effect   *entitlement.Effect
	// choices lists the effects that it can have. An empty field means the first.
	choices []entitlement.Effect
}

func settings(p *entitlement.Policy) []setting {
	keepOrRevoke := []entitlement.Effect{entitlement.Keep, entitlement.Revoke}
	return []setting{
		{key: "renewal_leeway", duration: &p.RenewalLeeway},
		{key: "past_due_grace", duration: &p.PastDueGrace},
		{key: "pending_payment", duration: &p.PendingPayment},
		{key: "canceled", effect: &p.Canceled, choices: []entitlement.Effect{entitlement.KeepPaidTime, entitlement.Revoke}},
		{key: "waived_period", effect: &p.WaivedPeriod, choices: keepOrRevoke},
		{key: "full_refund", effect: &p.FullRefund, choices: keepOrRevoke},
		{key: "partial_refund", effect: &p.PartialRefund, choices: keepOrRevoke},
		{key: "open_dispute", effect: &p.OpenDispute, choices: keepOrRevoke},
		{key: "lost_dispute", effect: &p.LostDispute, choices: keepOrRevoke},
		{key: "unfinished_trial", effect: &p.UnfinishedTrial, choices: keepOrRevoke},
		{key: "other_payments", effect: &p.OtherPayments, choices: []entitlement.Effect{entitlement.Apply, entitlement.Report, entitlement.Ignore}},
	}
}

func (s setting) value() string {
	if s.duration != nil {
		return FormatDuration(*s.duration)
	}
	return string(cmp.Or(*s.effect, s.choices[0]))
}

// wanted words the choices: "apply, report or ignore".
func (s setting) wanted() string {
	words := make([]string, len(s.choices))
	for i, choice := range s.choices {
		words[i] = string(choice)
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

// policy reads settings over the defaults. One that is given its default value is
// left as it is, so that spelling it out makes no new version of the catalogue.
func (r *reader) policy(n *node, policy *entitlement.Policy) {
	all := settings(policy)
	var keys []string
	for _, s := range all {
		keys = append(keys, s.key)
	}
	for _, p := range r.fields(n, "policy", keys...) {
		s := all[slices.Index(keys, p.key)]
		if s.duration != nil {
			*s.duration, _ = r.duration(p)
			continue
		}
		text, ok := r.single(p, s.wanted())
		switch effect := entitlement.Effect(keyword(text)); {
		case ok && !slices.Contains(s.choices, effect):
			r.add(p.line, "%s cannot be %q; use %s", p.key, text, s.wanted())
		case string(effect) != s.value():
			*s.effect = effect
		}
	}
}
