package frozen

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/migrate/walk"
)

// dropped matches what a release printed only because it was stored, and no document showed.
var dropped = regexp.MustCompile(` export\.` + anyOf(
	`purchases\.\d+\.subscription\.(itemized|item_removed|invoices\.\d+\.(credited|held|unapplied))`,
	`purchases\.\d+\.order\.quantity_once`,
	`purchases\.\d+\.spent`,
	`credits\.\d+\.draws\.\d+\.(feature|every)`,
))

// redefined matches a field whose meaning has changed: payable now also says that paying would give something.
var redefined = regexp.MustCompile(`^given-up payments\.payments\.\d+\.payable`)

// readAgain matches what a new read of Stripe replaces: when it was made, and how much of the invoices the rules need.
var readAgain = regexp.MustCompile(` export\.purchases\.\d+\.(synced|subscription\.invoices)`)

// moreCredits matches the balances that are higher from the first moment: a debt is forgiven, and a grant adds to the free allowance.
var moreCredits = regexp.MustCompile(`^(debtor|credit-grant) (check.*\.features\.tokens|credits\.(balance|refills_at|lots)|export\.entitlements\.features\.tokens)`)

func anyOf(patterns ...string) string { return "(" + strings.Join(patterns, "|") + ")" }

// corrected lists the accounts that the present rules decide otherwise, once their purchases have been read again.
// The notice of the order that bounced now has an end.
// Stripe canceled given-up for a declined change of plan, so it gets back the month that it had paid for.
// The lot of less grows by its share of the larger plan that it paid for before its downgrade.
var corrected = []string{"bounced", "given-up", "less"}

// expectTheSameAnswers holds this build to every value that the release gave. It may add fields, but no item to a list and no feature.
func (u *upgraded) expectTheSameAnswers(when string, except ...*regexp.Regexp) {
	u.t.Helper()
	u.expectTheSameOf(accounts(u.format), when, except...)
}

func (u *upgraded) expectTheSameOf(ids []string, when string, except ...*regexp.Regexp) {
	u.t.Helper()
	gives := ask(u.t, u.World, u.format, ids)
	for _, question := range slices.Sorted(maps.Keys(gives)) {
		u.compare(when, question, u.gave[question], gives[question], append(except, dropped, redefined, moreCredits))
	}
}

// member matches the part of a path that ends in an item of a list, or in a feature.
var member = regexp.MustCompile(`^.*(\.\d+|\.features\.\w+)`)

func (u *upgraded) compare(when, question string, gave, gives json.RawMessage, except []*regexp.Regexp) {
	u.t.Helper()
	was, is := leaves(u.t, gave), leaves(u.t, gives)
	excepted := func(path string) bool {
		return slices.ContainsFunc(except, func(r *regexp.Regexp) bool { return r.MatchString(question + path) })
	}
	members := map[string]bool{"": true}
	for _, path := range slices.Sorted(maps.Keys(was)) {
		members[member.FindString(path)] = true
		if value, has := is[path]; (!has || value != was[path]) && !excepted(path) {
			u.t.Errorf("%s, %s%s was %v, and is %v", when, question, path, was[path], value)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(is)) {
		if item := member.FindString(path); !members[item] && !excepted(path) && !added.MatchString(question+path) {
			members[item] = true
			u.t.Errorf("%s, %s%s is new: %s is %v", when, question, item, path, is[path])
		}
	}
}

// added matches the lists that a migration fills in from what was implied.
var added = regexp.MustCompile(` export\.(history\.\d+\.has|purchases\.\d+\.subscription\.invoices\.\d+\.credits)`)

// walked gives the exceptions that hold once the walk has begun.
func (u *upgraded) walked() []*regexp.Regexp {
	changed := slices.Clone(corrected)
	if u.format == 1 {
		changed = append(changed, "invoiced export") // It gains the payment that was not made through Checkout.
	}
	return []*regexp.Regexp{readAgain, regexp.MustCompile("^" + anyOf(changed...) + `\b`)}
}

func (u *upgraded) walk() walk.Report {
	u.t.Helper()
	u.Must(u.Upgrade.Run(u.t.Context(), walk.Options{AtOnce: true}))
	report, err := u.Upgrade.Report(u.t.Context())
	u.Must(err)
	return report
}
