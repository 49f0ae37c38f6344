package sim

import "slices"

// choice is a question that the rules leave open. Either answer is right.
type choice uint

// The choices that the rules leave about a subscription. Each is worded as its "yes".
const (
	// In good standing, an item on a longer interval lasts to its own period's end, not the subscription's.
	ownPeriod choice = 1 << iota
	// After a downgrade that no standing bill covers, the lesser item is the one kept.
	lesserKept
	// Paid time keeps its leeway or grace when what followed it was revoked.
	leewayBeforeRevoked
	// Paid time that no standing bill credited stands beside what replaced it.
	uncreditedLasts
	// A bill that failed or was revoked stops mattering once all that it was for has been bought again.
	boughtAgain
	// Time that a paid bill credited no longer bears on the present, whatever became of its own bill.
	tradedInIsPast
	// The current items are given for a bill on its way, though another has failed or was revoked.
	trustedAgain
	// Paid time that runs past an unsettled bill's start is followed by that bill's wait, not by leeway.
	waitFollowsPaidTime
	// A failed bill's grace counts from the earliest change that it carries, not from its own period.
	graceFromChange
	// An overdue emailed bill still gives the current items.
	overdueTrusted
	// Paying for usage, or having that payment revoked, bears on the period that follows.
	usageLooksAhead
	// Usage goes by its own dates on a bill that is also for something in advance.
	usageApart
	// An emailed bill for one-time things alone has its grace, like any other.
	extrasCount
	// An older bill that was given up on counts as the oldest unsettled one.
	olderCounts
	// The last period stays waived when a change billed after it leaves the subscription past due or canceled.
	waiverLasts
	// A revoked period is not "the period before" once a gap has followed it.
	lapseForgotten
	// Trading a term in for the very same thing buys nothing.
	evenSwapIsNothing
	// An item at a price that was never paid for has the paid time of the one that it replaced.
	inheritsPaidTime
	// Or else it has that of an item which has gone, or which was dropped and has come back.
	borrowsPaidTime
	// The oldest unsettled bill is waited for as a debit, though it is a later one that is clearing.
	anyDebitCounts
	// A paid item that has been dropped waits from the unsettled bill's start, as one still held does.
	droppedWaitsToo
	// A bill for usage alone bought no time, so its being revoked changes nothing.
	usageStaysPaid
	// A credit for a change that has not been billed is one for what that change replaced.
	creditReachesBack
	// Usage ends with one of the other items.
	usageGoesAlong
	// A renewal that carries a change falls as the change would.
	renewalFalls
	// Time that was left behind, for a shorter interval or by a later period's start, is forgotten with its leeway.
	leftBehind
	// A pending update is taken for a change that was applied, or such a change for one that never was.
	updateMistaken
	// A tangle gives the most that it might, not the least.
	generous
	// There is a notice where the rules name none: for an unfinished trial, or a debit that is not for the period.
	noticeGiven
)

// reading answers each choice one way.
type reading struct {
	answered, yes choice
	// others collects the readings that answer some choice the other way.
	others *[]reading
}

func (r *reading) either(c choice) bool {
	if r.answered&c == 0 {
		r.answered |= c
		*r.others = append(*r.others, reading{r.answered, r.yes | c, r.others})
	}
	return r.yes&c != 0
}

// everyReading judges once for each way of answering the choices that come up.
func everyReading(judge func(*reading) verdict) []verdict {
	var (
		verdicts []verdict
		readings []reading
	)
	readings = append(readings, reading{others: &readings})
	for i := 0; i < len(readings); i++ {
		v := judge(new(readings[i]))
		if !slices.ContainsFunc(verdicts, func(seen verdict) bool { return seen.notice == v.notice && slices.Equal(seen.holdings, v.holdings) }) {
			verdicts = append(verdicts, v)
		}
	}
	return verdicts
}
