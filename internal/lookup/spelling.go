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
	bare := strings.Trim(text, " \t\r\n\"'`“”‘’<>()[],;.#")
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
