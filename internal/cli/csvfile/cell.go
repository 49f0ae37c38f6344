package csvfile

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/text/sheet"
	"github.com/paidup-dev/paidup/internal/text/when"
)

var (
	// rounded needs the plus sign, so that a hexadecimal id such as 12e45 passes.
	rounded = regexp.MustCompile(`^\d+([.,]\d+)?[eE]\+\d+$`)
	// null is what database exports write for a missing value, and broken what a spreadsheet leaves of a formula that failed.
	null   = regexp.MustCompile(`^(NULL|null|\\N)$`)
	broken = regexp.MustCompile(`^(#N/A|#(REF|VALUE|NUM|NULL|DIV/0)!|#NAME\?|#{3,})$`)
	// whole is a whole number that reads only one way. 1,000 and 1.000 do not: either mark may be a decimal point.
	whole = regexp.MustCompile(`^\+?(?:(\d+|\d{1,3}(?:[\pZ'’]\d{3})+)(?:[.,](?:00?|0{4,}))?|(\d{1,3}(?:,\d{3}){2,}|\d{1,3}(?:\.\d{3}){2,})|(\d{1,3}(?:,\d{3})+)\.0+|(\d{1,3}(?:\.\d{3})+),0+)$`)
	// unix is a time in seconds, or in milliseconds, between 2001 and 2286.
	unix = regexp.MustCompile(`^(\d{10})(\d{3})?$`)
)

// trim removes spaces of every kind, the no-break ones of no width among them.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u2060' })
}

// textOf is what a cell says, without the spaces round it or the marks that kept it text in a spreadsheet.
func textOf(cell string) string { return trim(sheet.Unmarked(trim(cell))) }

// optional is a cell in which a missing value is allowed.
func (r row) optional(column string) string {
	if text := r.cell(column); !null.MatchString(text) {
		return text
	}
	return ""
}

func (r row) account() (entitlement.AccountID, error) {
	text := r.cell("account")
	id := entitlement.AccountID(text)
	switch {
	case rounded.MatchString(text):
		return id, fmt.Errorf("the account %q is a number that a spreadsheet has rounded; format the column as text and fill it in again", text)
	case null.MatchString(text), broken.MatchString(text):
		// Taken as an account, it would put many payers in one.
		return id, fmt.Errorf("the account %q stands for a missing value; fill it in or remove the row", text)
	case strings.ContainsFunc(text, hidden):
		return id, fmt.Errorf("the account %+q holds a line break, or an invisible or damaged character", text)
	case strings.ContainsAny(text, "\u00a0\u2007\u202f"):
		return id, fmt.Errorf("the account %+q has a no-break space within it, so it is not the id that it looks like; retype it", text)
	case !norm.NFC.IsNormalString(text):
		return id, fmt.Errorf("the account %+q has an accent apart from its letter, so it is not the id that it looks like; retype it", text)
	}
	return id, id.Check()
}

// hidden reports whether r would make an account differ from how it reads.
// Joiners are let through, because some scripts are spelled with them.
func hidden(r rune) bool {
	return r == utf8.RuneError || !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r)
}

// number reads a whole number, which is nil if the cell is empty.
func (r row) number(column string, least, most int64) (*int64, error) {
	text := r.optional(column)
	if text == "" {
		return nil, nil
	}
	var digits string
	if parts := whole.FindStringSubmatch(text); parts != nil {
		digits = strings.Join(strings.FieldsFunc(strings.Join(parts[1:], ""), func(r rune) bool { return !unicode.IsDigit(r) }), "")
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || n < least || n > most {
		return nil, fmt.Errorf("%s must be a whole number from %d to %d, in digits alone with no point or comma, not %.40q", column, least, most, text)
	}
	return &n, nil
}

// end reads a last day, which counts in full, or a time. It is zero if the cell is empty.
func (r row) end(column string) (entitlement.Time, error) {
	text := r.optional(column)
	switch strings.ToLower(text) {
	case "":
		return 0, nil
	case "forever", "never", "infinity":
		return entitlement.Forever, nil
	}
	if parts := unix.FindStringSubmatch(text); parts != nil {
		seconds, err := strconv.ParseInt(parts[1], 10, 64)
		return entitlement.Time(seconds), err
	}
	moment, err := when.End(text)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", column, err)
	}
	// Zero would mean that no end was given.
	return min(max(entitlement.At(moment), 1), entitlement.Forever), nil
}
