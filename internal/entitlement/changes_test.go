package entitlement

import (
	"fmt"
	"testing"
	"time"
)

func TestWhenAnAnswerChanges(t *testing.T) {
	grant := func(id, from, until string, own Features) Source {
		holding := Holding{Quantity: 1, Features: own}
		if from != "" {
			holding.From = on(from)
		}
		source := GrantSource(id, "", 1, on(until), false)
		source.Holdings = []Holding{holding}
		return source
	}
	day := func(t *time.Time) string {
		if t == nil {
			return "never"
		}
		return t.Format("01-02")
	}
	for name, c := range map[string]struct {
		sources       []Source
		free          Features
		answer, seats string
	}{
		"nothing ends":                   {nil, Features{"seats": Limit(1)}, "never", "never"},
		"a feature ends":                 {[]Source{grant("gr_1", "", "02-01", Features{"seats": Limit(5)})}, nil, "02-01", "never"},
		"a limit falls to the free one":  {[]Source{grant("gr_1", "", "02-01", Features{"seats": Limit(5)})}, Features{"seats": Limit(1)}, "02-01", "02-01"},
		"no limit falls to the free one": {[]Source{grant("gr_1", "", "02-01", Features{"seats": Unlimited})}, Features{"seats": Limit(1)}, "02-01", "02-01"},
		"a smaller limit ends unseen":    {[]Source{grant("gr_1", "", "02-01", Features{"seats": Limit(2)})}, Features{"seats": Limit(5)}, "never", "never"},
		"a feature begins":               {[]Source{grant("gr_1", "03-01", "04-01", Features{"sso": Unlimited})}, Features{"seats": Limit(1)}, "03-01", "never"},
		"one source follows another": {[]Source{
			grant("gr_1", "", "02-01", Features{"seats": Limit(5)}), grant("gr_2", "02-01", "03-01", Features{"seats": Limit(5)}), grant("gr_3", "03-01", "04-01", Features{"seats": Limit(9)}),
		}, nil, "03-01", "03-01"},
		"a refill is no change": {nil, Features{"tokens": {Credits: 5, Every: "day"}}, "never", "never"},
		"credits end":           {[]Source{grant("gr_1", "01-01", "03-01", Features{"tokens": {Credits: 5, Every: "day"}})}, nil, "03-01", "never"},
		"credits begin":         {[]Source{grant("gr_1", "02-01", "03-01", Features{"tokens": {Credits: 5}})}, nil, "02-01", "never"},
	} {
		t.Run(name, func(t *testing.T) {
			got := Combine(c.sources, shop()).Answer("ann", 1, on("01-02"), c.free)
			same(t, []string{day(got.ChangesAt), day(got.Features["seats"].ChangesAt)}, []string{c.answer, c.seats})
		})
	}
}

func TestALongRunOfSources(t *testing.T) {
	const n = maxTurnsAhead + 10
	changes := func(each Allowance) Time {
		var sources []Source
		for i := range Time(n) {
			source := GrantSource(fmt.Sprint("gr_", i), "", 1, on("01-01")+i+1, false)
			source.Holdings = []Holding{{Quantity: 1, From: on("01-01") + i, Features: Features{"seats": each}}}
			sources = append(sources, source)
		}
		return At(*Combine(sources, shop()).Answer("ann", 1, on("01-01"), nil).ChangesAt) - on("01-01")
	}
	same(t, changes(Limit(5)), n)
	same(t, changes(Add(5)), maxTurnsAhead)
}
