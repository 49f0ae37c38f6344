package frozen

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestNoBalanceFallsAndNoDebtIsLeft(t *testing.T) {
	t.Parallel()
	u := open(t, 2)
	type credits struct {
		Balance, Owed int64
		Features      map[string]struct{ Balance int64 }
	}
	check := func(when string) {
		compared := 0
		for question, answer := range ask(t, u.World, u.format, accounts(u.format)) {
			if !strings.Contains(question, " check") && !strings.HasSuffix(question, " credits") {
				continue
			}
			var was, is credits
			u.Must(json.Unmarshal(u.gave[question], &was))
			u.Must(json.Unmarshal(answer, &is))
			had, has := was.Balance+was.Features["tokens"].Balance, is.Balance+is.Features["tokens"].Balance
			if compared += int(min(had, 1)); has < had || is.Owed != 0 {
				t.Errorf("%s, %s gives %d, with %d owed; it gave %d", when, question, has, is.Owed, had)
			}
		}
		equal(t, "some balances were compared", compared > 0, true)
		equal(t, when+", the debtor's balance", u.Access("debtor").Features["tokens"].Balance, 1000)
	}
	check("before the walk")
	u.walk()
	check("after it")
}
