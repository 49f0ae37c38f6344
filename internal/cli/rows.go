package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/text/sheet"
)

// rowFormat prints rows as they come, so that none is kept. Its row escapes what it prints.
type rowFormat[T any] struct {
	head, between, foot string
	// empty is printed in place of it all if there are no rows.
	empty string
	row   func(T) (string, error)
}

func (f rowFormat[T]) print(to io.Writer, rows iter.Seq2[T, error]) error {
	out := bufio.NewWriter(to)
	before, last := f.head, f.empty
	for row, err := range rows {
		if err != nil {
			return cmp.Or(out.Flush(), err)
		}
		text, err := f.row(row)
		if err == nil {
			_, err = out.WriteString(before + text)
		}
		if err != nil {
			return fmt.Errorf("print the list: %w", err)
		}
		before, last = f.between, f.foot
	}
	_, _ = out.WriteString(last) // Flush reports its failure.
	return out.Flush()
}

// listOf is rows that are all in hand.
func listOf[T any](rows []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		_ = slices.ContainsFunc(rows, func(row T) bool { return !yield(row, nil) })
	}
}

// csvRows is for a spreadsheet. cells must pass whatever is not a number, a date or a word of ours through sheet.Text.
func csvRows[T any](header string, cells func(T) []string) rowFormat[T] {
	head := sheet.Start + header + sheet.EndOfRow
	return rowFormat[T]{head: head, empty: head, row: func(row T) (string, error) { return strings.Join(cells(row), ",") + sheet.EndOfRow, nil }}
}

// jsonRows is an array with a row on each line.
func jsonRows[T any]() rowFormat[T] {
	return rowFormat[T]{
		head: "[\n  ", between: ",\n  ", foot: "\n]\n", empty: "[]\n",
		row: func(row T) (string, error) {
			var line bytes.Buffer
			err := writeJSON(&line, row, "")
			return strings.TrimSuffix(line.String(), "\n"), err
		},
	}
}

// formatFor picks the format that the flags ask for.
func formatFor[T any](s *session, asCSV bool, table, csv rowFormat[T]) (rowFormat[T], error) {
	switch {
	case asCSV && s.json:
		return table, errTwoFormats
	case asCSV:
		return csv, nil
	case s.json:
		return jsonRows[T](), nil
	}
	return table, nil
}
