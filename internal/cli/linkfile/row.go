package linkfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

const (
	badQuote = `a quote is out of place or never closed; put quotes round the whole cell, and write a quote within it as ""`
	// maxIDLength is the longest id that Stripe may make.
	maxIDLength = 255
)

var (
	stripeID = regexp.MustCompile(`^(cus|sub|cs|in|pi|ch|py)_\w+$`)
	// rounded needs the plus sign, so that a hexadecimal id such as 12e45 passes.
	rounded = regexp.MustCompile(`^\d+([.,]\d+)?[eE]\+\d+$`)
	// noValue is what spreadsheets and database exports write for a missing value.
	// Taken as an account, it would put many payers in one.
	noValue = regexp.MustCompile(`^(#N/A|#(REF|VALUE|NUM|NULL|DIV/0)!|#NAME\?|#{3,}|NULL|null|\\N)$`)
)

// table gathers the good rows and the mistakes.
type table struct {
	header   header
	rows     []Row
	mistakes Mistakes
	// faults counts the mistakes, listed or not.
	faults int
	// seen gives each id's place in rows.
	seen map[string]int
}

func (t *table) fault(line int, message string) {
	// The one past the limit marks where the list stops.
	if t.faults++; t.faults <= MaxMistakes+1 {
		t.mistakes = append(t.mistakes, Mistake{line, message})
	}
}

func (t *table) result() ([]Row, error) {
	if unlisted := t.faults - MaxMistakes; unlisted > 1 {
		t.mistakes[MaxMistakes].Message = fmt.Sprintf("from here on there are %d more mistakes", unlisted)
	}
	switch {
	case len(t.mistakes) > 0:
		return nil, t.mistakes
	case len(t.rows) == 0:
		return nil, errors.New("the file has a header and no rows")
	}
	return t.rows, nil
}

func (t *table) add(line int, cells []string) {
	switch width := t.header.width; {
	case slices.ContainsFunc(cells, func(cell string) bool { return !utf8.ValidString(cell) }):
		t.fault(line, "this is not UTF-8 text; save the file as CSV UTF-8")
		return
	case len(cells) > width && !blank(cells[width:]):
		t.fault(line, fmt.Sprintf("the row has %d cells and the header has %d; put quotes round a cell that holds %q", len(cells), width, t.header.separator))
		return
	}
	row := Row{line, cell(cells, t.header.id), entitlement.AccountID(cell(cells, t.header.account))}
	before := t.faults
	for _, err := range []error{checkID(row.StripeID), checkAccount(row.Account)} {
		if err != nil {
			t.fault(line, err.Error())
		}
	}
	switch i, repeated := t.seen[row.StripeID]; {
	case t.faults > before:
	case !repeated:
		t.seen[row.StripeID] = len(t.rows)
		t.rows = append(t.rows, row)
	case t.rows[i].Account != row.Account:
		t.fault(line, fmt.Sprintf("%s is linked to %q here and to %q on line %d; keep one", row.StripeID, row.Account, t.rows[i].Account, t.rows[i].Line))
	}
}

func cell(cells []string, i int) string {
	if i >= len(cells) {
		return ""
	}
	return strings.TrimSpace(cells[i])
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

func checkAccount(account entitlement.AccountID) error {
	if err := account.Check(); err != nil {
		return err
	}
	switch text := string(account); {
	case rounded.MatchString(text):
		return fmt.Errorf("the account %q is a number that a spreadsheet has rounded; format the column as text and fill it in again", text)
	case noValue.MatchString(text):
		return fmt.Errorf("the account %q stands for a missing value; fill it in or remove the row", text)
	case strings.ContainsFunc(text, hidden):
		return fmt.Errorf("the account %+q holds a line break, or an invisible or damaged character", text)
	}
	return nil
}

// hidden reports whether r would make an account differ from how it reads.
// Joiners are let through, because some scripts are spelled with them.
func hidden(r rune) bool {
	return r == utf8.RuneError || !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r)
}
