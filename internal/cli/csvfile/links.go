package csvfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
)

// maxIDLength is the longest id that Stripe may make.
const maxIDLength = 255

var stripeID = regexp.MustCompile(`^(cus|sub|cs|in|pi|ch|py)_\w+$`)

// Link gives a Stripe customer or purchase to an account.
type Link struct {
	// Line is where the row begins in the file, counting from 1.
	Line     int
	StripeID string
	Account  entitlement.AccountID
}

// Links reads a file of links, in order and without exact repeats.
func Links(path string) ([]Link, error) { return load(path, parseLinks) }

func parseLinks(content string) ([]Link, error) {
	var links []Link
	places := map[string]int{}
	_, err := read(content, layout{needs: [][]string{{"stripe_id"}, {"account"}}}, func(r row, mistakes *input.Mistakes) {
		account, err := r.account()
		link := Link{r.line, r.cell("stripe_id"), account}
		switch i, repeated := places[link.StripeID]; {
		case mistakes.Add(r.line, checkID(link.StripeID), err):
		case !repeated:
			places[link.StripeID], links = len(links), append(links, link)
		case links[i].Account != account:
			mistakes.Add(r.line, fmt.Errorf("%s is linked to %q here and to %q on line %d; keep one", link.StripeID, account, links[i].Account, links[i].Line))
		}
	})
	if err != nil {
		return nil, err
	}
	return links, nil
}

func checkID(id string) error {
	switch {
	case id == "":
		return errors.New("the stripe_id is empty")
	case !stripeID.MatchString(id) || len(id) > maxIDLength || strings.HasPrefix(id, "sub_sched_"):
		return fmt.Errorf("%.80q is not the id of a customer (cus_…), a subscription (sub_…) or an order (cs_…, in_…, pi_…, ch_…)", id)
	}
	return nil
}
