package console_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

func TestHeldCreditsAreExplained(t *testing.T) {
	s := withCreditsSignedIn(t)
	s.Buy("ann", sample.Pro)
	if status, body := s.Call(http.MethodPost, "/v1/credits/hold", s.APIKey, `{"account": "ann", "feature": "tokens", "amount": 300, "for": "2h"}`, "Idempotency-Key", "job"); status != ok {
		t.Fatal(body)
	}
	s.search("ann").expect(ok, "700 tokens left", "300 set aside", "300 tokens are set aside for work in progress", "by 11:00 UTC on 1 Jan 2027")
	s.Advance(2 * time.Hour)
	s.search("ann").expect(ok, "1,000 tokens left").lacks("set aside")
}

func TestADebtAndItsFindingAreExplained(t *testing.T) {
	s := withCreditsSignedIn(t)
	sub := s.Buy("ann", sample.Pro).Subscription
	for _, quantity := range []int64{10, 1} {
		s.Shop.Upgrade(sub, []stripefake.Item{{Price: sample.Pro, Quantity: quantity}}, stripefake.Succeeds)
		if s.Flush(); quantity == 10 {
			spend(s.World, "ann", 10000, "everything")
		}
		s.Advance(time.Minute)
	}
	s.search("ann").expect(ok, "9,000 owed", "They used 9,000 more tokens than they ended up paying for", "far more credits than they paid for",
		"It renews on 1 Feb 2027, when Stripe has nothing to charge.").lacks("That brings")
	s.get("/console/findings").expect(ok, "Credits used and not paid for", "9,000 tokens were spent")
}

func TestUnlimitedCreditsAreExplained(t *testing.T) {
	s := withCreditsSignedIn(t)
	s.Buy("ann", sample.Pro)
	p := s.search("ann").submit("grant", "features", "tokens={credits: unlimited}", "when", "7d", "reason", "A launch").confirm("tokens becomes unlimited")
	p.expect(ok, "Granted unlimited tokens until 8 Jan 2027", "Unlimited tokens", "until 8 Jan 2027, then a balance", "taken from no balance").lacks("have no tokens left")
	p.submit("revoke", "reason", "Over").confirm("tokens goes from unlimited to a balance of 1,000")
}
