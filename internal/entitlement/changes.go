package entitlement

import "slices"

// maxTurnsAhead bounds the work of one check. If more of a feature's quantities and additions than
// this begin or end without changing it, the last moment examined is given, which is early and so safe.
const maxTurnsAhead = 50

// Answer is what the account has at t, and when that changes if nothing else happens.
func (a Access) Answer(id AccountID, version int64, t Time, free Features) Answer {
	features, first := a.At(t, free), Forever
	a.eachFeature(t, free, func(name string, shares []share) {
		change := nextChange(shares, t)
		if f, has := features[name]; has && change < f.End() {
			f.ChangesAt = change.OrNil()
			features[name] = f
		} else if !has {
			change = min(change, creditsBegin(shares, t))
		}
		first = min(first, change)
	})
	for _, f := range features {
		first = min(first, f.End())
	}
	return Answer{Account: id, Version: version, Features: features, Notices: a.Notices(t), ChangesAt: first.OrNil()}
}

// nextChange is the first moment after t at which the shares come to another amount.
func nextChange(shares []share, t Time) Time {
	if !slices.ContainsFunc(shares, func(s share) bool { return !s.isCredits() }) {
		return Forever
	}
	shares = joined(shares)
	present := amountAt(shares, t)
	for range maxTurnsAhead {
		if t = nextTurn(shares, t); t == Forever || amountAt(shares, t) != present {
			break
		}
	}
	return t
}

// joined makes one share of each unbroken run that gives the same fixed amount, as a row of passes does.
func joined(shares []share) (runs []share) {
	type kind struct {
		plan      string
		allowance Allowance
	}
	latest := map[kind]*Span{}
	for _, s := range shares {
		addsUp := s.allowance == PerUnit || s.allowance.Add != 0
		switch run := latest[kind{s.Plan, s.allowance}]; {
		case addsUp:
			runs = append(runs, s)
		case run != nil && run.From <= s.From && s.From <= run.Until:
			run.Until = max(run.Until, s.Until)
		default:
			run = new(*s.Span)
			latest[kind{s.Plan, s.allowance}], runs = run, append(runs, share{run, s.allowance})
		}
	}
	return runs
}

// nextTurn is the first moment after t at which one of the shares begins or ends.
func nextTurn(shares []share, t Time) Time {
	next := Forever
	for _, s := range shares {
		if s.From > t {
			next = min(next, s.From)
		} else if s.Until > t {
			next = min(next, s.Until)
		}
	}
	return next
}

// creditsBegin is when a source that has yet to start first gives credits. Unlike a refill, that is a change.
func creditsBegin(shares []share, t Time) Time {
	if i := slices.IndexFunc(shares, func(s share) bool { return s.isCredits() && s.From > t }); i >= 0 {
		return shares[i].From
	}
	return Forever
}
