package console_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

var aWeekOfPro = []string{"plan", "pro", "when", "7d", "reason", "An outage"}

func (s *site) expectGrants(account string, want int) {
	s.t.Helper()
	if x, err := s.Explainer.Explain(s.t.Context(), account); err != nil || len(x.Grants) != want {
		s.t.Fatalf("%s has %d grants; want %d (%v)", account, len(x.Grants), want, err)
	}
}

func TestALinkFirstSaysWhoLosesWhat(t *testing.T) {
	s := signedIn(t)
	bought := s.Buy("a", sample.Pro)
	s.Buy("b", sample.Basic)
	for _, id := range []string{bought.Subscription, bought.Session} {
		s.search("b").submit("link", "stripe_id", id).expect(ok, "The account a loses pro until 4 Feb 2027. At once, export goes and projects falls from 50 to 1.")
	}
	s.Expect("a", "export", "2027-02-04 09:00")

	asked := s.search("b").submit("link", "stripe_id", bought.Subscription)
	s.search("a").submit("grant", aWeekOfPro...)
	asked.confirm().confirm("Its features stay as they are for now").expect(ok, "Linked")
	s.search(bought.Subscription).expect(ok, cause("has_access"), "Linked by key:desk").lacks("Link to")
}

func TestASyncThatTakesAccessAsksFirst(t *testing.T) {
	s := signedIn(t)
	s.Shop.Refund(s.Buy("ann", sample.Lifetime).Charge, 0)
	s.Lose()
	asked := s.search("ann").submit("sync")
	s.Expect("ann", "export", "never")
	asked.confirm("was refunded", "The account ann loses lifetime for good").expect(ok, cause("refunded"))
}

func TestWhatIsNotFoundIsNoAccount(t *testing.T) {
	s := signedIn(t)
	s.Buy("paying", sample.Pro)
	notFound := func(query string, texts ...string) {
		t.Helper()
		s.search(query).expect(ok, append(texts, "No account found for")...).lacks("Features now").
			submit("grant", aWeekOfPro...).expect(http.StatusBadRequest, "The account id is empty")
	}
	notFound("sub_nope", "Not found")
	notFound("nobody@example.com", "Not found")
	notFound("Paying", "Not found", "Did you mean", ">paying</a>")
	s.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: http.StatusUnauthorized} })
	notFound("someone@example.com", cause("unknown"))
}

func TestADoubtfulAccountNeedsConfirming(t *testing.T) {
	s := signedIn(t)
	s.Buy("paying", sample.Pro)
	payer := s.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), Email: "payer@example.com"}).Customer
	s.Flush()
	form := s.search("payer@example.com").expect(ok, "A payer with no account")
	for account, doubt := range map[string]string{
		"Paying": "Did you mean paying?", "payer@example.com": "is an email address", payer: "is a Stripe id", "ACCOUNT": "for you to replace",
	} {
		form.submit("grant", append(aWeekOfPro, "account", account)...).expect(ok, `id="confirm"`, doubt)
		form.submit("link", "account", account).expect(ok, `id="confirm"`, doubt)
		s.expectGrants(account, 0)
	}
	side := form
	_, side.body, _ = strings.Cut(form.body, `id="link"`)
	side.submit("link", "stripe_id", payer).expect(http.StatusBadRequest, "The account id is empty", cause("unlinked"))
	form.submit("grant", append(aWeekOfPro, "account", "newcomer")...).confirm().expect(ok, "Granted pro", cause("has_access"))
}

func TestOneIntentMakesOneGrant(t *testing.T) {
	first := signedIn(t)
	first.Buy("ann", sample.Basic)
	second := newSite(t, first.World)
	second.signIn("other", record.ScopeOperator)
	forms := []page{first.search("ann"), second.search("ann")}

	var both sync.WaitGroup
	for _, form := range forms {
		both.Go(func() { form.submit("grant", aWeekOfPro...) })
	}
	both.Wait()
	first.expectGrants("ann", 1)

	asked := first.search("ann").submit("grant", aWeekOfPro...)
	first.expectGrants("ann", 1)
	asked.confirm("already has a grant of pro until 8 Jan 2027").expect(ok, "Granted pro")
	asked.confirm().expect(ok, "Granted pro")
	first.Advance(time.Minute)
	asked.confirm().expect(ok, `id="confirm"`)
	first.expectGrants("ann", 2)
}

func TestAnErrorIsShownInItsForm(t *testing.T) {
	s := signedIn(t)
	s.Buy("ann", sample.Basic)
	p := s.search("ann").submit("link", "stripe_id", "sub_nope")
	_, form, _ := strings.Cut(p.body, `id="link"`)
	if form, _, _ = strings.Cut(form, "</form>"); !strings.Contains(form, `role="alert"`) || strings.Count(p.body, `role="alert"`) != 1 {
		t.Errorf("the error is not in the link form alone:\n%s", p.body)
	}
}
