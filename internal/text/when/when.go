// Package when reads dates and times as people type them.
package when

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

var (
	moments = []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07", "2006-01-02 15:04:05 Z07:00", "2006-01-02 15:04:05 Z0700", time.DateTime, "2006-01-02 15:04Z07:00", "2006-01-02 15:04"}
	days    = []string{"2006-1-2", "2006/1/2", "2006.1.2", "2006年1月2日", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"}
)

// Start reads a time, in UTC unless it says otherwise. A date alone is that day's first second.
func Start(text string) (time.Time, error) { return parse(text, 0) }

// End is Start, except that a date alone is that day's last second.
func End(text string) (time.Time, error) { return parse(text, 24*time.Hour-time.Second) }

func parse(text string, intoDay time.Duration) (time.Time, error) {
	tidy := strings.ToUpper(strings.Join(strings.Fields(strings.ReplaceAll(text, ",", " ")), " "))
	tidy = strings.TrimSuffix(tidy, " UTC")
	for _, layout := range moments {
		if t, err := time.Parse(layout, tidy); err == nil {
			return t.UTC(), nil
		}
	}
	for _, layout := range days {
		t, err := time.Parse(layout, tidy)
		if err == nil {
			return t.Add(intoDay), nil
		}
		if wrong, ok := errors.AsType[*time.ParseError](err); ok && wrong.Message == ": day out of range" {
			return time.Time{}, fmt.Errorf("%q is not a date: that month has no such day", text)
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a date, or could be read two ways: put the year first, as in 2027-01-31 or 2027-01-31T09:00:00Z", text)
}
