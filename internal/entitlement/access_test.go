package entitlement

import (
	"fmt"
	"slices"
	"testing"
)

func feature(limit int64, until string, sources ...string) Feature {
	f := Feature{Limit: limit, Sources: sources}
	if until != "" {
		f.Until = on(until).OrNil()
	}
	return f
}

func TestMatchPrecedence(t *testing.T) {
	c := Catalog{Plans: map[string]Plan{"price": {Match: []string{"price_1"}}, "key": {Match: []string{"key"}}, "product": {Match: []string{"prod_1"}}}}
	for want, item := range map[string]Item{
		"price":   {Price: "price_1", LookupKey: "key", Product: "prod_1"},
		"key":     {Price: "price_2", LookupKey: "key", Product: "prod_1"},
		"product": {Price: "price_2", Product: "prod_1"},
		"":        {Price: "price_2", LookupKey: "KEY", Product: "prod_2"},
	} {
		if got, ok := c.Match(item); got != want || ok != (want != "") {
			t.Errorf("%+v: got %q, want %q", item, got, want)
		}
	}
}

func TestWithNoCatalogueEachProductIsAFeature(t *testing.T) {
	a := accessOf(NoCatalog(), ordered("cs_1", "01-01", pro, seats(3)))
	same(t, a.At(on("01-01"), nil), FeatureSet{"prod_pro": feature(0, "", "cs_1"), "prod_seat": feature(0, "", "cs_1")})
}

func TestProblems(t *testing.T) {
	f := ordered("cs_1", "01-01", usage, usage, basic)
	same(t, SourceOf(f, Unlinked, 0, shop()).Problems, []Problem{{Kind: UnmappedPrice, Subject: "price_usage"}, {Kind: UnlinkedPayer, Subject: "cs_1"}})
	f.Customer = "cus_1"
	same(t, SourceOf(f, Unlinked, 0, NoCatalog()).Problems, []Problem{{Kind: UnlinkedPayer, Subject: "cus_1"}})
	f.Order.Payment.State = Failed
	same(t, SourceOf(f, Unlinked, 0, shop()).Problems, nil)
}

func TestAGrantWithoutItsPlan(t *testing.T) {
	without := shop()
	delete(without.Plans, "pro")
	granted := []Source{GrantSource("gr_1", "pro", on("01-01"), on("02-01"), false), GrantSource("gr_2", "pro", on("01-01"), Forever, true)}
	lost := Combine(Combine(granted, without).Sources, without)
	restored := Combine(lost.Sources, shop())

	same(t, lost.Sources[0].Problems, []Problem{{Kind: "grant_without_plan", Subject: "gr_1"}})
	same(t, lost.Sources[1].Problems, nil)
	same(t, lost.At(on("01-02"), nil), FeatureSet{})
	same(t, granted[0].Problems, nil)
	same(t, restored.Sources, granted)
	same(t, restored.At(on("01-02"), nil)["export"], feature(0, "02-01", "gr_1"))
}

func TestAccessEndsOnTheSecond(t *testing.T) {
	a := accessOf(shop(), subscribed(Active, january(Paid)).of(pro).read())
	same(t, a.At(on("02-04")-1, shop().Free), FeatureSet{"export": feature(0, "02-04", "sub_1"), "projects": feature(50, "", "sub_1", "free")})
	same(t, a.At(on("02-04"), shop().Free), FeatureSet{"projects": feature(1, "", "free")})
	same(t, []bool{a.Paying(on("02-04") - 1), a.Paying(on("02-04"))}, []bool{true, false})
	same(t, Combine([]Source{GrantSource("gr_1", "pro", 1, Forever, false)}, shop()).Paying(2), false)
}

func TestLimitsAcrossSources(t *testing.T) {
	limit := func(name string, free Allowance, purchases ...Facts) Feature {
		return accessOf(shop(), purchases...).At(on("01-02"), Features{name: free})[name]
	}
	three, four := ordered("cs_1", "01-01", seats(1), seats(2)), ordered("cs_2", "01-01", seats(4))
	same(t, limit("projects", Limit(0), ordered("cs_1", "01-01", pro), ordered("cs_2", "01-01", basic)), feature(50, "", "cs_1", "cs_2"))
	same(t, limit("seats", Limit(0), three, four), feature(7, "", "cs_1", "cs_2"))
	same(t, limit("seats", Limit(5), three, four).Limit, 7)
	same(t, limit("seats", Limit(5), three).Limit, 5)
	same(t, limit("seats", Unlimited, three), feature(0, "", "cs_1", "free"))
	same(t, accessOf(shop(), ordered("cs_1", "01-01", seats(0), Item{Product: "prod_pro"})).At(on("01-02"), nil), FeatureSet{})
}

func TestAdditionsGoOnTopOfTheLimit(t *testing.T) {
	c := shop()
	c.Plans["extra"] = Plan{Match: []string{"prod_extra"}, Features: Features{"seats": Add(2)}}
	extra := func(n int64) Facts { return ordered("cs_x", "01-01", Item{Product: "prod_extra", Quantity: n}) }
	limit := func(free Allowance, purchases ...Facts) int64 {
		return accessOf(c, purchases...).At(on("01-02"), Features{"seats": free})["seats"].Limit
	}
	same(t, limit(Allowance{}, extra(3)), 6)
	same(t, limit(Limit(5), extra(3)), 11)
	same(t, limit(Limit(5), extra(3), ordered("cs_1", "01-01", seats(7))), 13)
	same(t, limit(Unlimited, extra(3)), 0)
	same(t, limit(Limit(5), extra(1<<62)), MaxLimit)
	same(t, accessOf(c, extra(1)).Same(accessOf(c, extra(2))), false)
}

func TestPassesStack(t *testing.T) {
	first, second, late := ordered("cs_z", "01-01", passes(1)), ordered("cs_a", "01-10", passes(2)), ordered("cs_m", "06-01", passes(1))
	export := func(date string, purchases ...Facts) Feature {
		return accessOf(shop(), purchases...).At(on(date), nil)["export"]
	}
	same(t, export("01-01", first), feature(0, "01-31", "cs_z"))
	same(t, export("01-10", first, second), feature(0, "04-01", "cs_z", "cs_a"))
	same(t, export("01-31", first, second), feature(0, "04-01", "cs_a"))
	same(t, export("04-01", first, second, late), Feature{})
	same(t, export("06-01", first, second, late), feature(0, "07-01", "cs_m"))
	same(t, export("01-01", ordered("cs_1", "01-01", passes(1<<62))), feature(0, "", "cs_1"))
	same(t, export("01-01", subscribed(Active, january(Paid)).of(passes(3)).read()), feature(0, "02-04", "sub_1"))

	a := accessOf(shop(), first, second, late, ordered("cs_life", "01-01", basic))
	same(t, a.Turns(on("01-10")), []Time{on("01-31"), on("04-01"), on("06-01"), on("07-01")})
	same(t, a.Turns(on("06-01")), []Time{on("07-01")})

	first.Order.Payment.Refunds = []Refund{{Amount: 10000, Status: "succeeded"}}
	same(t, export("01-10", first, second), feature(0, "03-11", "cs_a"))
}

func TestAFeatureNamesEachSourceOnce(t *testing.T) {
	a := accessOf(shop(), ordered("cs_1", "01-01", passes(1)), ordered("cs_2", "01-02", passes(1), pro), ordered("cs_3", "01-03", pro))
	same(t, a.At(on("01-04"), nil)["export"], feature(0, "", "cs_1", "cs_2", "cs_3"))
}

func TestTheLargestAccount(t *testing.T) {
	var purchases []Facts
	for i := range 2001 {
		purchases = append(purchases, ordered(fmt.Sprint("cs_", i), "01-01", seats(1)))
	}
	a := accessOf(shop(), purchases[:2000]...)
	got := a.At(on("01-01"), nil)["seats"]
	same(t, []int{int(got.Limit), len(got.Sources), got.MoreSources}, []int{2000, 50, 1950})
	same(t, a.Check(), nil)
	same(t, fmt.Sprint(accessOf(shop(), purchases...).Check()), "an account can have at most 2000 purchases and grants that have not ended; link some to another account")
	for n, fits := range map[int]bool{10000: true, 10001: false} {
		same(t, Access{Sources: []Source{{Holdings: slices.Repeat([]Holding{{}}, n)}}}.Check() == nil, fits)
	}
}

func TestSame(t *testing.T) {
	paid := subscribed(Active, january(Paid)).of(basic, seats(2))
	with := func(s Subscription) Access { return accessOf(shop(), s.read()) }
	renamed, raised := shop(), shop()
	renamed.Plans["base"] = renamed.Plans["basic"]
	delete(renamed.Plans, "basic")
	raised.Plans["basic"].Features["projects"] = Limit(11)
	twoBasics := basic
	twoBasics.Quantity = 2
	for name, c := range map[string]struct {
		other Access
		same  bool
	}{
		"another reason":        {with(subscribed(Active, january(Paid), february(Draft).of(basic, seats(2))).of(basic, seats(2))), true},
		"a plan renamed":        {accessOf(renamed, paid.read()), true},
		"an unused quantity":    {with(paid.of(twoBasics, seats(2))), true},
		"a source with nothing": {accessOf(shop(), paid.read(), ordered("cs_1", "01-01", usage)), true},
		"more seats":            {with(paid.of(basic, seats(3))), false},
		"a higher limit":        {accessOf(raised, paid.read()), false},
		"another end":           {with(paid.ending("02-01")), false},
		"a notice":              {with(subscribed(Active, january(Paid).disputed("under_review")).of(basic, seats(2))), false},
	} {
		if a := with(paid); a.Same(c.other) != c.same || c.other.Same(a) != c.same {
			t.Errorf("%s: want Same to be %v", name, c.same)
		}
	}
}

func TestDatingAFailureIsAChange(t *testing.T) {
	failed := ordered("cs_1", "01-01", pro)
	failed.Order.Payment.State = Failed
	same(t, accessOf(shop(), failed).Same(accessOf(shop(), failed.SeenAt(on("03-01")))), false)
}
