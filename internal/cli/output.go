package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"golang.org/x/term"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/text/prose"
	"github.com/paidup-dev/paidup/internal/web/reply"
)

// show prints a result: as JSON with --json, and otherwise by calling human.
func show[T any](s *session, result T, human func()) error {
	if !s.json {
		human()
		return nil
	}
	return writeJSON(s.Stdout, result, "  ")
}

// verdict is show for a command that exits 1 unless ok.
func verdict[T any](s *session, result T, ok bool, human func()) error {
	if err := show(s, result, human); err != nil || ok {
		return err
	}
	return errNo
}

// say prints a line of the result, and note a line that is not part of it. Both escape their arguments.
func (s *session) say(format string, args ...any)  { line(s.Stdout, format, args...) }
func (s *session) note(format string, args ...any) { line(s.Stderr, format, args...) }

func line(w io.Writer, format string, args ...any) {
	// Nothing can be done about a terminal that has gone.
	_, _ = fmt.Fprintln(w, sprintf(format, args...))
}

// table prints rows under a header, whose columns are separated by "|". With no rows it prints empty instead.
func (s *session) table(header, empty string, rows [][]string) {
	if len(rows) == 0 {
		s.say("%s", empty)
		return
	}
	cells := func(texts []string) (row table.Row) {
		for _, text := range texts {
			row = append(row, prose.Escape(text))
		}
		return row
	}
	t := table.NewWriter()
	t.Style().Options = table.OptionsNoBordersAndSeparators
	t.Style().Box.PaddingLeft, t.Style().Box.PaddingRight = "", "  "
	t.SuppressTrailingSpaces()
	if header != "" {
		t.AppendHeader(cells(strings.Split(header, "|")))
	}
	for _, row := range rows {
		t.AppendRow(cells(row))
	}
	s.say("%s", lines(strings.Split(t.Render(), "\n")))
}

// rowsOf makes a table's rows from a list.
func rowsOf[T any](items []T, row func(T) []string) [][]string {
	rows := make([][]string, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return rows
}

// stamp writes a time for people, to the minute.
func stamp(t entitlement.Time) string {
	switch t {
	case 0:
		return "-"
	case entitlement.Forever:
		return "never"
	}
	return t.UTC().Format("2006-01-02 15:04Z")
}

// fail prints an error with the next step. With --json it goes to stdout too, in the API's shape.
func (s *session) fail(err error) {
	message := errorLines(err)
	_, unreachable := errors.AsType[*net.OpError](err)
	switch {
	case strings.HasPrefix(err.Error(), "unknown command "):
		// cobra quotes the word, and lists its suggestions on lines that start with a tab.
		message = strings.Split(strings.ReplaceAll(strings.TrimSpace(err.Error()), "\t", " "), "\n")
	case errors.Is(err, context.Canceled):
		message = lines{"interrupted; it is safe to run the same command again, and long ones resume"}
	case errors.Is(err, billing.ErrRefused):
		message = append(message, "Run paidup doctor to see what the key needs.")
	case errors.Is(err, billing.ErrUnavailable):
		message = append(message, "Nobody's access was taken away. Try again in a moment.")
	case unreachable && s.stack == "" && s.aws.BaseEndpoint != nil:
		message = append(message, "Is paidup dev still running? Load its env file again after each start.")
	}
	s.note("paidup: %s", message)
	var failure reply.Failure
	failure.Error.Code, failure.Error.Message = "error", strings.Join(message, "\n")
	_ = show(s, failure, func() {})
}

// terminal returns the descriptor of a stream that is a terminal.
func terminal[T any](stream T) (fd int, is bool) {
	if file, ok := any(stream).(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return int(file.Fd()), true
	}
	return 0, false
}

// confirm asks a question on stderr, and reads the answer from stdin. No answer is no.
func (s *session) confirm(question string) bool {
	_, _ = fmt.Fprint(s.Stderr, prose.Escape(question)+" [y/N] ")
	answer := strings.ToLower(s.readLine())
	return answer == "y" || answer == "yes"
}

// readLine reads one line from stdin, without surrounding space.
func (s *session) readLine() string {
	if s.lines == nil {
		s.lines = bufio.NewScanner(s.Stdin)
	}
	s.lines.Scan()
	return strings.TrimSpace(s.lines.Text())
}
