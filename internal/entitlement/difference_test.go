package entitlement

import (
	"fmt"
	"testing"
)

func TestWhatChanges(t *testing.T) {
	c := Catalog{Free: Features{"projects": Limit(1)}, Plans: map[string]Plan{
		"small": {Features: Features{"projects": Limit(3)}},
		"large": {Features: Features{"projects": Limit(10)}},
		"seats": {Features: Features{"seats": PerUnit}},
		"pack":  {Features: Features{"tokens": {Credits: 500}}},
	}}
	grant := func(id, plan, until string) Source { return GrantSource(id, plan, on("01-01"), on(until), false) }
	large, twin, small := grant("gr_1", "large", "02-01"), grant("gr_2", "large", "02-01"), grant("gr_3", "small", "03-01")
	for name, want := range map[string]struct {
		before, after []Source
		says          string
		takes         bool
	}{
		"a plan that it also has from elsewhere": {[]Source{large, twin}, []Source{large}, "", false},
		"its only plan":                          {[]Source{large}, nil, "large 1>0; projects lower limit; ", true},
		"a plan that matters only later":         {[]Source{large, small}, []Source{large}, "small 1>0; projects lower limit from 02-01; ", true},
		"a second seat":                          {[]Source{grant("gr_1", "seats", "02-01")}, []Source{grant("gr_1", "seats", "02-01"), grant("gr_2", "seats", "02-01")}, "seats 1>2; seats higher limit; ", false},
		"one of two packs":                       {[]Source{grant("gr_1", "pack", "02-01"), grant("gr_2", "pack", "02-01")}, []Source{grant("gr_1", "pack", "02-01")}, "pack 2>1; tokens fewer credits; ", true},
	} {
		t.Run(name, func(t *testing.T) {
			d, says := WhatChanges(Position{Combine(want.before, c), c.Free}, Position{Combine(want.after, c), c.Free}, on("01-10")), ""
			for _, p := range d.Plans {
				says += fmt.Sprintf("%s %d>%d; ", p.Plan, p.Was.Quantity, p.Is.Quantity)
			}
			for _, f := range d.Features {
				if says += f.Feature + " " + string(f.Shift); f.From != 0 {
					says += f.From.UTC().Format(" from 01-02")
				}
				says += "; "
			}
			same(t, says, want.says)
			same(t, d.Takes(), want.takes)
		})
	}
}
