// Package catalog turns the YAML that a team writes into a checked
// entitlement.Catalog, and a catalogue back into YAML.
package catalog

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Limits on a catalogue. Together they keep it, and an account that holds every
// plan, within one DynamoDB item.
const (
	// MaxFileSize is in bytes. It also bounds the catalogue as Render writes it.
	MaxFileSize = 256 << 10
	MaxPlans    = 200
	// MaxFeatures counts distinct feature names.
	MaxFeatures = 500
	// MaxFeatureEntries counts a feature once for each plan, or free, that gives it.
	MaxFeatureEntries = 5000
	MaxMatchEntries   = 2000
	// MaxNameLength is in bytes, for plans and features.
	MaxNameLength = 64
)

// Limits that others set.
const (
	// MaxMatchLength is in characters, and is the longest id that Stripe may make.
	MaxMatchLength = 255
	// MaxAccountKeyLength is in characters, and is Stripe's limit on a metadata key.
	MaxAccountKeyLength = 40
	// MaxAllowance is the largest whole number that JavaScript reads exactly from JSON.
	MaxAllowance = entitlement.MaxLimit
)

// Load reads and checks a catalogue file.
func Load(path string) (entitlement.Catalog, error) {
	file, err := os.Open(path)
	if err != nil {
		return entitlement.Catalog{}, fmt.Errorf("read the catalogue: %w", err)
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if err != nil {
		return entitlement.Catalog{}, fmt.Errorf("read the catalogue: %w", err)
	}
	return Parse(path, text)
}

// Parse checks a catalogue's text. Its error is always Mistakes, in which name
// stands for the file. Text that is not YAML is reported before what it says.
func Parse(name string, text []byte) (entitlement.Catalog, error) {
	r := &report{file: name}
	r.readLines(text)
	if len(r.found) > 0 {
		return entitlement.Catalog{}, r.mistakes()
	}
	var c entitlement.Catalog
	if root := r.tree(); root != nil {
		c = readCatalog(r, root)
	}
	if len(r.found) == 0 && len(Render(c)) > MaxFileSize {
		r.add(0, "written out in full, one entry to a line, the catalogue is over the limit of %d KB", MaxFileSize>>10)
	}
	if len(r.found) > 0 {
		return entitlement.Catalog{}, r.mistakes()
	}
	return c, nil
}

// readLines splits the file into lines without their trailing blanks.
func (r *report) readLines(data []byte) {
	if len(data) > MaxFileSize {
		r.add(0, "the file is over the limit of %d KB", MaxFileSize>>10)
		return
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		r.add(0, "the file is not text (%v); save it as UTF-8", err)
		return
	}
	r.lines = strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), "\n")
	for i, line := range r.lines {
		content := strings.TrimSpace(line)
		switch {
		case !utf8.ValidString(line) || strings.ContainsRune(line, 0):
			r.add(i+1, "this is not UTF-8 text; save the file as UTF-8")
			return
		case content == "" || content[0] == '#':
			r.lines[i] = content
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			r.add(i+1, "this line is indented with a tab; YAML needs spaces")
		case !strings.HasPrefix(strings.TrimLeft(line, " "), content):
			r.add(i+1, "this line is indented with a special space, as text pasted from a web page can be; retype the spaces")
		default:
			r.lines[i] = strings.TrimRight(line, " \t")
		}
	}
}
