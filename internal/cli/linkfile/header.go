package linkfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxPreamble is how many lines that are not empty may come above the header:
// more than any title takes, and few enough to try each with every separator.
const maxPreamble = 50

// header says how the rows are laid out.
type header struct {
	// text is the file from the header on, and above counts the lines before it.
	text      string
	above     int
	separator rune
	// id and account are column numbers from 0, and width counts the columns.
	id, account, width int
}

// findHeader looks for the first line that names both columns. The separator is
// whichever splits it so, which makes Excel's sep= line one more title.
func findHeader(text string) (header, error) {
	var first string
	above, tried := 0, 0
	for line := range strings.Lines(text) {
		if content := strings.TrimSpace(line); content != "" {
			for _, separator := range ",;\t" {
				h := header{text: text, above: above, separator: separator}
				if found, err := h.readColumns(); found {
					return h, err
				}
			}
			if tried++; tried == 1 {
				first = content
			} else if tried > maxPreamble {
				break
			}
		}
		text, above = text[len(line):], above+1
	}
	switch {
	case first == "":
		return header{}, errors.New("the file is empty; it needs the header stripe_id,account and a row for each link")
	case !utf8.ValidString(first) || strings.ContainsRune(first, 0):
		return header{}, errors.New("the file is not UTF-8 text; save it as CSV UTF-8")
	}
	return header{}, fmt.Errorf("no header names the columns stripe_id and account, separated by a comma, semicolon or tab; the file begins %.80q", first)
}

// readColumns reports whether h.text begins with the header, and places its columns.
func (h *header) readColumns() (found bool, err error) {
	cells, malformed := newReader(h.text[:min(len(h.text), MaxLineLength)], h.separator).Read()
	for i, cell := range cells {
		cells[i] = strings.Join(strings.Fields(wordBreaks.Replace(strings.ToLower(cell))), "")
	}
	h.id, h.account, h.width = slices.Index(cells, "stripeid"), slices.Index(cells, "account"), len(cells)
	switch {
	case h.id < 0 || h.account < 0:
		return false, nil
	case malformed != nil:
		return true, Mistakes{{h.above + 1, badQuote}}
	case slices.Contains(cells[h.id+1:], "stripeid"), slices.Contains(cells[h.account+1:], "account"):
		return true, Mistakes{{h.above + 1, "the header names stripe_id or account twice; remove or rename one of the columns"}}
	}
	return true, nil
}

var wordBreaks = strings.NewReplacer("_", " ", "-", " ")
