package prose

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// maxListed keeps a sentence readable.
const maxListed = 6

// List writes "a, b and c".
func List(items []string) string {
	if len(items) > maxListed {
		items = append(items[:maxListed-1:maxListed-1], fmt.Sprintf("%d more", len(items)-maxListed+1))
	}
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

// Sentences joins those that are not empty.
func Sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(all), func(s string) bool { return s == "" }), " ")
}

// Difference says in sentences what a change does to an account. It is empty if it does nothing.
func Difference(account entitlement.AccountID, d entitlement.Difference) string {
	var plans, now, said []string
	for _, plan := range d.Plans {
		plans = append(plans, PlanDifference(plan))
	}
	// Those that change a balance or an amount come first, since a long list is cut short.
	var dates []string
	for _, f := range d.Features {
		switch moved := f.Shift == entitlement.ShiftEndsLater || f.Shift == entitlement.ShiftEndsSooner; {
		case f.From == 0 && !moved:
			now = append(now, FeatureDifference(f))
		case len(plans) > 0: // The plans' own dates tell it.
		case f.From == 0:
			dates = append(dates, FeatureDifference(f))
		default:
			dates = append(dates, fmt.Sprintf("on %s, %s", Day(f.From), FeatureDifference(f)))
		}
	}
	subject := fmt.Sprintf("For the account %s, ", account)
	if len(plans) > 0 {
		subject, said = "At once, ", []string{fmt.Sprintf("The account %s %s.", account, List(plans))}
	}
	if all := slices.Concat(now, dates); len(all) > 0 {
		said = append(said, subject+List(all)+".")
	} else if len(plans) > 0 {
		said = append(said, "Its features stay as they are for now.")
	}
	return Sentences(said...)
}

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
	case is.Unlimited && !was.Unlimited:
		return name + " becomes unlimited"
	case was.Unlimited && !is.Unlimited:
		return fmt.Sprintf("%s goes from unlimited to a balance of %s", name, Number(is.Balance))
	case is.Text != "" && was.Text == "":
		return fmt.Sprintf("%s becomes %q", name, is.Text)
	case is.Text != "" && is.Text != was.Text:
		return fmt.Sprintf("%s goes from %q to %q", name, was.Text, is.Text)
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
