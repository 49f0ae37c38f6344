package stripefake

import (
	"math"
	"time"
)

// period is a span of Unix seconds.
type period struct{ start, end int64 }

// share returns the part of amount that falls on p, to the nearest cent, if amount pays for whole.
func (p period) share(amount int64, whole period) int64 {
	return int64(math.Round(float64(amount) * float64(p.end-p.start) / float64(whole.end-whole.start)))
}

func (i Interval) months() int {
	if i == Year {
		return 12
	}
	return 1
}

// monthsAfter returns the anchor's day and time, some months after the month of
// from. In a month that is too short it is the last day.
func monthsAfter(from int64, months int, anchor int64) int64 {
	month, at := timeOf(from), timeOf(anchor)
	last := time.Date(month.Year(), month.Month()+time.Month(months)+1, 0, 0, 0, 0, 0, time.UTC)
	return time.Date(last.Year(), last.Month(), min(at.Day(), last.Day()), at.Hour(), at.Minute(), at.Second(), 0, time.UTC).Unix()
}

// periodFrom returns one interval from start, ending on the anchor's day of the month.
func (i Interval) periodFrom(start, anchor int64) period {
	return period{start, monthsAfter(start, i.months(), anchor)}
}

// periodAround returns the period that holds at, counting whole intervals either way from the anchor.
func (i Interval) periodAround(at, anchor int64) period {
	t, from := timeOf(at), timeOf(anchor)
	months := (t.Year()-from.Year())*12 + int(t.Month()-from.Month())
	months -= months % i.months()
	for monthsAfter(anchor, months, anchor) > at {
		months -= i.months()
	}
	return i.periodFrom(monthsAfter(anchor, months, anchor), anchor)
}
