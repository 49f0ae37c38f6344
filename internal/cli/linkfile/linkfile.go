// Package linkfile reads the CSV that says which account each Stripe customer
// or purchase belongs to.
package linkfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// Limits on one file, which is held in memory so that all of it is checked
// before any link is made.
const (
	// MaxFileSize is in bytes, and fits MaxRows of the longest usual ids.
	MaxFileSize = 64 << 20
	// MaxRows does not count blank rows or the header.
	MaxRows = 500_000
	// MaxLineLength is in bytes, and leaves room for the extra columns of any export.
	MaxLineLength = 64 << 10
	// MaxMistakes is how many are listed. More would help nobody, and can take several times the file's size.
	MaxMistakes = 100
)

// Row links a Stripe customer, subscription or Checkout Session to an account.
type Row struct {
	// Line is where the row begins in the file, counting from 1.
	Line     int
	StripeID string
	Account  entitlement.AccountID
}

// Mistake is one thing wrong with a row.
type Mistake struct {
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// Mistakes is what is wrong with a file's rows, in order of line.
type Mistakes []Mistake

// Error lists the mistakes, one to a line.
func (ms Mistakes) Error() string {
	lines := make([]string, len(ms))
	for i, m := range ms {
		lines[i] = fmt.Sprintf("line %d: %s", m.Line, prose.Escape(m.Message))
	}
	return strings.Join(lines, "\n")
}

// Load reads and checks a link file.
func Load(path string) ([]Row, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the link file: %w", err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, fmt.Errorf("read the link file: %w", err)
	}
	// Sized ahead, a large file is held once.
	var content strings.Builder
	content.Grow(int(min(info.Size(), MaxFileSize+1)))
	if _, err := io.Copy(&content, io.LimitReader(file, MaxFileSize+1)); err != nil {
		return nil, fmt.Errorf("read the link file: %w", err)
	}
	rows, err := parse(content.String())
	if err != nil {
		return nil, fmt.Errorf("%s cannot be used:\n%w", path, err)
	}
	return rows, nil
}

// Parse returns the file's rows in order, without exact repeats. If any row is
// bad it returns none, and Mistakes.
func Parse(data []byte) ([]Row, error) { return parse(string(data)) }

func parse(content string) ([]Row, error) {
	if len(content) > MaxFileSize {
		return nil, fmt.Errorf("the file is over the limit of %d MB; split it", MaxFileSize>>20)
	}
	text, err := decode(content)
	if err != nil {
		return nil, fmt.Errorf("the file is not text; save it as CSV UTF-8: %w", err)
	}
	if err := checkLineLengths(text); err != nil {
		return nil, err
	}
	h, err := findHeader(text)
	if err != nil {
		return nil, err
	}
	return readRows(h)
}

// decode gives a file's text in UTF-8 with Unix line ends.
func decode(content string) (string, error) {
	var text strings.Builder
	text.Grow(len(content))
	_, err := io.Copy(&text, transform.NewReader(strings.NewReader(content), unicode.BOMOverride(transform.Nop)))
	return strings.ReplaceAll(strings.ReplaceAll(text.String(), "\r\n", "\n"), "\r", "\n"), err
}

func checkLineLengths(text string) error {
	number := 0
	for line := range strings.Lines(text) {
		if number++; len(line) > MaxLineLength {
			return Mistakes{{number, fmt.Sprintf("the line is over the limit of %d KB; is this a CSV file?", MaxLineLength>>10)}}
		}
	}
	return nil
}

func readRows(h header) ([]Row, error) {
	t := table{header: h, seen: map[string]int{}}
	reader := newReader(h.text, h.separator)
	for count := 0; count <= MaxRows; {
		cells, err := reader.Read()
		switch malformed, isMalformed := errors.AsType[*csv.ParseError](err); {
		case errors.Is(err, io.EOF):
			return t.result()
		case isMalformed:
			t.fault(h.above+malformed.StartLine, badQuote)
			count++
		case err != nil:
			return nil, fmt.Errorf("read the link file: %w", err)
		default:
			// The reader's first line is the header.
			if line, _ := reader.FieldPos(0); line > 1 && !blank(cells) {
				t.add(h.above+line, cells)
				count++
			}
		}
	}
	return nil, fmt.Errorf("the file has more than %d rows; split it", MaxRows)
}

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	// With tabs, trimming would swallow the separator after an empty cell.
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

func blank(cells []string) bool { return strings.TrimSpace(strings.Join(cells, "")) == "" }
