package prose

import (
	"fmt"
	"strconv"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Number writes "12,500".
func Number(n int64) string {
	text := strconv.FormatInt(n, 10)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Plan writes "pro" or "5 × seats".
func Plan(name string, quantity int64) string {
	if quantity > 1 {
		return fmt.Sprintf("%d × %s", quantity, name)
	}
	return name
}

// PlanDifference writes "loses pro until 4 Feb 2027", with the account as its subject.
func PlanDifference(d entitlement.PlanDifference) string {
	held := func(e entitlement.Extent) string {
		if e.From != 0 {
			return fmt.Sprintf("%s from %s %s", Plan(d.Plan, e.Quantity), Day(e.From), Until(e.Until))
		}
		return Plan(d.Plan, e.Quantity) + " " + Until(e.Until)
	}
	switch {
	case d.Was == entitlement.Extent{}:
		return "gains " + held(d.Is)
	case d.Is == entitlement.Extent{}:
		return "loses " + held(d.Was)
	}
	return "has " + held(d.Is) + " in place of " + held(d.Was)
}

// FeatureDifference writes "seats falls from 5 to 1". It leaves out when that happens.
func FeatureDifference(d entitlement.FeatureDifference) string {
	name, was, is := d.Feature, d.Was, d.Is
	switch {
	case was.Balance != is.Balance:
		return fmt.Sprintf("the balance of %s goes from %s to %s", name, Number(was.Balance), Number(is.Balance))
	case was.NextRefill() != is.NextRefill() && is.RefillsAt == nil:
		return fmt.Sprintf("the refill of %s on %s is called off", name, Day(was.NextRefill()))
	case was.NextRefill() != is.NextRefill():
		return fmt.Sprintf("the next refill of %s is on %s", name, Day(is.NextRefill()))
	}
	switch d.Shift {
	case entitlement.ShiftGains:
		if is.Limit != 0 {
			return fmt.Sprintf("%s comes on, with a limit of %s", name, Number(is.Limit))
		}
		return name + " comes on"
	case entitlement.ShiftLoses:
		return name + " goes"
	case entitlement.ShiftLowered:
		return fmt.Sprintf("%s falls from %s to %s", name, limit(was), limit(is))
	case entitlement.ShiftRaised:
		return fmt.Sprintf("%s rises from %s to %s", name, limit(was), limit(is))
	default:
		return fmt.Sprintf("%s lasts %s and not %s", name, Until(is.End()), Until(was.End()))
	}
}

func limit(f entitlement.Feature) string {
	if f.Limit == 0 {
		return "no limit"
	}
	return Number(f.Limit)
}
