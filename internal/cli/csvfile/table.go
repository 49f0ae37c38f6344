// Package csvfile reads the CSV files that link, compare and grant take, as databases
// export them and spreadsheets save them. A file with a bad row gives no rows at all.
package csvfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/paidup-dev/paidup/internal/input"
)

// Limits on one file, which is held in memory so that all of it is checked before anything is written.
const (
	// MaxFileSize is in bytes, and fits MaxRows of the longest usual ids.
	MaxFileSize = 64 << 20
	// MaxRows does not count blank rows or the header.
	MaxRows = 500_000
	// MaxLineLength is in bytes, and leaves room for the extra columns of any export.
	MaxLineLength = 64 << 10
)

var errBadQuote = errors.New(`a quote is out of place or never closed; put quotes round the whole cell, and write a quote within it as ""`)

// load hands a file's content to parse.
func load[T any](path string, parse func(content string) (T, error)) (none T, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return none, fmt.Errorf("read the file: %w", err)
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if err != nil {
		return none, fmt.Errorf("read the file: %w", err)
	}
	parsed, err := parse(string(content))
	if err != nil {
		return none, Refusal(path, err)
	}
	return parsed, nil
}

// Refusal names the file above what is wrong with it.
func Refusal(path string, err error) error { return fmt.Errorf("%s cannot be used:\n%w", path, err) }

// row is one row under its header. It is valid only until the next is read.
type row struct {
	// line is where it begins in the file, counting from 1.
	line   int
	cells  []string
	header *header
}

// cell is the text in a column, which is empty if the file lacks the column.
func (r row) cell(column string) string {
	if i, has := r.header.places[column]; has && i < len(r.cells) {
		return textOf(r.cells[i])
	}
	return ""
}

// read hands each row to take, which notes what is wrong with it.
func read(content string, l layout, take func(row, *input.Mistakes)) (header, error) {
	if len(content) > MaxFileSize {
		return header{}, fmt.Errorf("the file is over the limit of %d MB; split it", MaxFileSize>>20)
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return header{}, fmt.Errorf("the file is not text; save it as CSV UTF-8: %w", err)
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if err := checkLineLengths(text); err != nil {
		return header{}, err
	}
	h, err := l.findHeader(text)
	if err != nil {
		return h, err
	}
	return h, h.readRows(take)
}

func mistakeOn(line int, err error) error {
	var mistakes input.Mistakes
	mistakes.Add(line, err)
	return mistakes.Err()
}

func checkLineLengths(text string) error {
	number := 0
	for line := range strings.Lines(text) {
		if number++; len(line) > MaxLineLength {
			return mistakeOn(number, fmt.Errorf("the line is over the limit of %d KB; is this a CSV file?", MaxLineLength>>10))
		}
	}
	return nil
}

func (h *header) readRows(take func(row, *input.Mistakes)) error {
	var mistakes input.Mistakes
	reader := newReader(h.text, h.separator)
	for count := 0; count <= MaxRows; {
		cells, err := reader.Read()
		switch malformed, isMalformed := errors.AsType[*csv.ParseError](err); {
		case errors.Is(err, io.EOF) && count == 0:
			return errors.New("the file has a header and no rows")
		case errors.Is(err, io.EOF):
			return mistakes.Err()
		case isMalformed:
			mistakes.Add(h.above+malformed.StartLine, errBadQuote)
			count++
		case err != nil:
			return fmt.Errorf("read the file: %w", err)
		default:
			// The reader's first line is the header, which files that were joined have again.
			if line, _ := reader.FieldPos(0); line > 1 && !blank(cells) && !h.isRepeatedBy(cells) {
				if count++; !mistakes.Add(h.above+line, h.checkShape(cells)) {
					take(row{h.above + line, cells, h}, &mistakes)
				}
			}
		}
	}
	return fmt.Errorf("the file has more than %d rows; split it", MaxRows)
}

func (h *header) checkShape(cells []string) error {
	switch width := len(h.names); {
	case slices.ContainsFunc(cells, func(cell string) bool { return !utf8.ValidString(cell) }):
		return errors.New("this is not UTF-8 text; save the file as CSV UTF-8")
	case len(cells) > width && !blank(cells[width:]):
		return fmt.Errorf("the row has %d cells and the header has %d; put quotes round a cell that holds %q", len(cells), width, h.separator)
	}
	return nil
}

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	// With tabs, trimming would swallow the separator after an empty cell.
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

func blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return trim(cell) != "" })
}
