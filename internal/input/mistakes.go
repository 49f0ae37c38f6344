package input

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/text/prose"
)

// MaxMistakes is how many are listed. More would help nobody, and can take several times the file's size.
const MaxMistakes = 100

// Mistake is one thing wrong with a row of a file.
type Mistake struct {
	Line    int
	Message string
}

// Mistakes is what is wrong with a file's rows. The zero value has none.
type Mistakes struct {
	// Listed is in order of line, and Unlisted counts those past MaxMistakes.
	Listed   []Mistake
	Unlisted int
}

// Add notes each error that is not nil against a line, and reports whether there was any.
func (m *Mistakes) Add(line int, errs ...error) (added bool) {
	for _, err := range errs {
		if err == nil {
			continue
		}
		if added = true; len(m.Listed) == MaxMistakes {
			m.Unlisted++
			continue
		}
		after, _ := slices.BinarySearchFunc(m.Listed, line+1, func(other Mistake, line int) int { return cmp.Compare(other.Line, line) })
		m.Listed = slices.Insert(m.Listed, after, Mistake{line, err.Error()})
	}
	return added
}

// Err is nil if there are none.
func (m *Mistakes) Err() error {
	if len(m.Listed) == 0 {
		return nil
	}
	return m
}

// Error lists the mistakes, one to a line.
func (m *Mistakes) Error() string {
	lines := make([]string, len(m.Listed))
	for i, mistake := range m.Listed {
		lines[i] = fmt.Sprintf("line %d: %s", mistake.Line, prose.Escape(mistake.Message))
	}
	if m.Unlisted > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", m.Unlisted))
	}
	return strings.Join(lines, "\n")
}
