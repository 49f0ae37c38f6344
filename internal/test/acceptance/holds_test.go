package acceptance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"
)

type takenReply struct {
	Status         int
	ID             string
	Taken, Balance int64
	Unlimited      bool
}

// take posts some fields for ann, under a new idempotency key.
func (c *creditShop) take(verb, fields string, values ...any) (r takenReply) {
	body := `{"account":"ann",` + fmt.Sprintf(fields, values...) + "}"
	status, text := c.Call(http.MethodPost, "/v1/credits/"+verb, c.APIKey, body, "Idempotency-Key", fmt.Sprint("key", c.keys.Add(1)))
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		c.t.Error(err)
	}
	r.Status = status
	return r
}

func (c *creditShop) hold(amount int, more string) takenReply {
	return c.take("hold", `"feature":"tokens","for":"1m","note":"a job","amount":%d%s`, amount, more)
}

func (c *creditShop) settles(hold takenReply, amount int, taken, balance int64) takenReply {
	c.t.Helper()
	r := c.take("settle", `"hold":%q,"amount":%d`, hold.ID, amount)
	equal(c.t, "the status, what was taken and the balance", []int64{int64(r.Status), r.Taken, r.Balance}, []int64{http.StatusOK, taken, balance})
	return r
}

func TestHoldsEndByTheClockAndTakeNothing(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	c.Buy("ann", packPrice)
	job := c.hold(400, "")
	equal(t, "a spend of what is held", c.trySpend("", 101).Status, http.StatusPaymentRequired)
	c.Shop.Advance(59 * time.Second)
	c.has("ann", 100)
	c.Shop.Advance(time.Second)
	c.has("ann", 500)
	c.hold(350, "")
	c.settles(job, 400, 150, 0)
}

func TestHoldsSettleForLessOrMore(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	c.Buy("ann", packPrice)
	unused, small, large := c.hold(100, ""), c.hold(100, ""), c.hold(100, "")
	c.settles(unused, 0, 0, 300)
	spend := c.settles(large, 900, 400, 0)
	c.settles(small, 30, 30, 70)
	history := c.statement().History
	equal(t, "the history", fmt.Sprint(len(history), " ", history[0].Note), "2 a job")
	equal(t, "a release of what was settled", c.release("", spend.ID, 50).Balance, 120)
}

func TestHoldsCannotOutlastARefund(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	pack := c.Buy("ann", packPrice)
	first, second := c.hold(200, ""), c.hold(200, "")
	c.Shop.Refund(pack.Charge, 2500)
	c.Flush()
	c.has("ann", 0)
	c.settles(first, 200, 200, 0)
	c.settles(second, 200, 50, 0)
}

func TestHoldsAndSpendsThatArePartialTakeWhatThereIs(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	c.Buy("ann", packPrice)
	equal(t, "a hold with an eighth ahead", c.hold(100, `,"ahead":1000`).Taken, 150)
	equal(t, "a hold with less ahead", c.hold(40, `,"ahead":10`).Taken, 50)
	for _, want := range []int64{300, 0} {
		r := c.take("spend", `"feature":"tokens","amount":900,"partial":true`)
		equal(t, "a partial spend", r, takenReply{Status: http.StatusOK, ID: r.ID, Taken: want})
	}
	c.Shop.Advance(time.Minute)
	equal(t, "a partial hold", c.hold(900, `,"partial":true`).Taken, 200)
}

func TestHoldsAtOnceNeverPassTheBalance(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	c.Buy("ann", packPrice)
	var all sync.WaitGroup
	for range 10 {
		all.Go(func() { c.hold(120, "") })
	}
	all.Wait()
	equal(t, "what is held", c.statement().Held, 480)
}
