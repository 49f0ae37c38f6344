package entitlement

import (
	"testing"
	"time"
)

func TestWindows(t *testing.T) {
	date := func(text string) Time {
		day, err := time.Parse(time.DateOnly, text)
		if err != nil {
			t.Fatal(err)
		}
		return At(day)
	}
	for _, c := range []struct {
		every                  Interval
		anchor, at, from, next string
	}{
		{Interval{Unit: Monthly}, "2027-01-31", "2027-02-28", "2027-02-28", "2027-03-31"},
		{Interval{Unit: Monthly}, "2027-01-31", "2028-02-28", "2028-01-31", "2028-02-29"},
		{Interval{Unit: Monthly}, "2027-03-31", "2027-02-27", "2027-01-31", "2027-02-28"},
		{Interval{Unit: Monthly, Count: 3}, "2026-11-30", "2027-03-01", "2027-02-28", "2027-05-30"},
		{Interval{Unit: Yearly}, "2028-02-29", "2031-03-01", "2031-02-28", "2032-02-29"},
		{Interval{Unit: Weekly}, "2001-01-01", "2027-01-01", "2026-12-28", "2027-01-04"},
		{Interval{Unit: Daily}, "2001-01-01", "9000-01-01", "9000-01-01", "9000-01-02"},
	} {
		if from, next := c.every.window(date(c.anchor), date(c.at)); from != date(c.from) || next != date(c.next) {
			t.Errorf("%+v: got %s to %s", c, from, next)
		}
	}
}

func TestDailyRolloverFarAhead(t *testing.T) {
	free := Features{"tokens": {Credits: 10, Every: Daily, Expires: 7 * Day}}
	if got := (Access{Wallet: Wallet{FirstSpend: 1}}).Balance("tokens", Forever-1, free); got.Left != 70 || len(got.Lots) != 7 {
		t.Errorf("got %+v; want seven lots of 10", got)
	}
}
