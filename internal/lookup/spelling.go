package lookup

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// maxSpellings is what one batch read of the table can try.
const maxSpellings = 100

var bracketed = regexp.MustCompile(`<([^<>]*@[^<>]*)>`)

// addressIn takes an email address out of what a mail program copies: "Jane <jane@example.com>" or a mailto: link.
func addressIn(text string) string {
	if match := bracketed.FindStringSubmatch(text); match != nil {
		text = match[1]
	}
	text = strings.Trim(text, ` "'<>,;.`)
	if link, err := url.Parse(text); err == nil && link.Scheme == "mailto" {
		if address, err := url.PathUnescape(link.Opaque); err == nil {
			return address
		}
	}
	return text
}

// marks are what prose and chat put around an id.
const marks = " \t\r\n\"'`“”‘’<>()[]{},;.#*"

var (
	itemID        = regexp.MustCompile(`^si_\w+$`)
	invoiceNumber = regexp.MustCompile(`^[A-Za-z0-9]{3,12}-\d{4,}$`)
	urlParts      = regexp.MustCompile(`\w+`)
)

// meant returns the id that text, which is no account's, stands for: one in quotes or brackets or in an address of
// Stripe's Dashboard, the subscription of an item, or the invoice with a number. Failing those, it returns text.
func (f *Finder) meant(ctx context.Context, t *Trail, text string) (string, error) {
	bare := strings.Trim(text, marks)
	isID := func(id string) bool {
		return billing.KindOf(id) != "" || itemID.MatchString(id) || strings.HasPrefix(id, "evt_") || strings.HasPrefix(id, record.GrantPrefix)
	}
	if _, address, found := strings.Cut(bare, "dashboard.stripe.com/"); found {
		parts := urlParts.FindAllString(address, -1)
		if i := slices.IndexFunc(parts, isID); i >= 0 {
			return parts[i], nil
		}
	}
	switch {
	case itemID.MatchString(bare):
		if subscription, err := f.Stripe.SubscriptionOf(ctx, bare); t.Asked(err) && subscription != "" {
			return subscription, nil
		}
		return text, nil
	case isID(bare):
		return bare, nil
	case bare != text && bare != "":
		if account, err := record.Fetch(ctx, f.Store, record.NewAccount(entitlement.AccountID(bare))); err != nil || account.ID != "" {
			return bare, err
		}
	}
	if invoiceNumber.MatchString(bare) {
		// An account's id can look like this too, and Stripe has no search in some countries, so a failure here is no answer and no fault.
		if invoice, err := f.Stripe.InvoiceNumbered(ctx, bare); err == nil && invoice != "" {
			return invoice, nil
		}
	}
	return text, nil
}

// Near lists the stored accounts, customers and purchases whose ids text may be a slip for. Accounts are
// stored under digests and cannot be searched, so it tries other spellings: case, stray marks, and a key doubled or swapped.
func (f *Finder) Near(ctx context.Context, text string) ([]string, error) {
	tried := spellings(text)
	records := make([]record.Record, len(tried))
	for i, id := range tried {
		switch billing.KindOf(id) {
		case "":
			records[i] = record.NewAccount(entitlement.AccountID(id))
		case billing.KindCustomer:
			records[i] = record.NewCustomer(id)
		default:
			records[i] = record.NewPurchase(id)
		}
	}
	err := f.Store.Get(ctx, records...)
	var near []string
	for i, r := range records {
		// All that is left of an erased account is a mark with no id.
		if account, is := r.(*record.Account); r.Header().Exists() && (!is || account.ID != "") {
			near = append(near, tried[i])
		}
	}
	return near, err
}

func spellings(text string) []string {
	bare := strings.Trim(text, marks)
	local, _, _ := strings.Cut(addressIn(text), "@")
	lastOfURL := bare[strings.LastIndex(bare, "/")+1:]
	var all []string
	for _, base := range []string{bare, addressIn(text), local, lastOfURL} {
		lower := []rune(strings.ToLower(base))
		if len(lower) == 0 {
			continue
		}
		add(&all, base, string(lower), strings.ToUpper(base), strings.ToUpper(string(lower[:1]))+string(lower[1:]))
		for _, joint := range []string{"-", "_", ""} {
			add(&all, strings.NewReplacer(" ", joint, "-", joint, "_", joint).Replace(string(lower)))
		}
	}
	letters := []rune(bare)
	for i := range letters {
		add(&all, string(letters[:i])+string(letters[i+1:]))
		if i > 0 {
			add(&all, string(letters[:i-1])+string(letters[i])+string(letters[i-1])+string(letters[i+1:]))
		}
	}
	all = slices.DeleteFunc(all, func(id string) bool { return id == text })
	return all[:min(len(all), maxSpellings)]
}
