package catalog

import (
	"errors"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// Limits on the YAML itself. The parser's work grows with the square of the
// depth and of the number of entries, so these are checked before it runs.
const (
	// MaxDepth is four times the nesting that a catalogue needs.
	MaxDepth = 16
	// MaxValues counts keys and values with every alias expanded. The largest
	// catalogue has about 14,000.
	MaxValues = 20000
	// maxScalar is in bytes, and holds the longest match entry in any script.
	maxScalar = 4 * MaxMatchLength
)

type kind int

const (
	empty kind = iota
	scalar
	list
	mapping
	// broken is a value whose mistake has been reported.
	broken
)

// node is a YAML value with its aliases and merge keys resolved. A scalar stays
// as it was typed, so that a plan named 2024 or 1.10 keeps its name.
//
// The library's own decoder is not used. It lets a merge overwrite a key written before it, reads 010 as 8,
// stops at the first mistake, and puts no limit on what aliases expand to.
type node struct {
	kind   kind
	line   int
	text   string
	quoted bool
	items  []*node
	pairs  []pair
}

type pair struct {
	key   string
	line  int
	value *node
}

// tree parses the file's one document. It returns nil if it cannot.
func (r *report) tree() *node {
	tokens := lexer.Tokenize(strings.Join(r.lines, "\n") + "\n")
	if !r.withinBounds(tokens) {
		return nil
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		line, message := 0, err.Error()
		if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
			line, message = syntax.GetToken().Position.Line, syntax.GetMessage()
		}
		r.add(line, "this is not valid YAML: %s; check the indentation, brackets and quotes here and just above", message)
		return nil
	}
	documents := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool {
		return d.Body == nil || d.Body.Type() == ast.DirectiveType
	})
	if len(documents) == 0 {
		r.add(0, "the file is empty; `paidup catalog init` drafts a catalogue")
		return nil
	}
	b := builder{report: r, anchors: map[string]anchor{}}
	root := b.build(documents[0].Body)
	if b.values > MaxValues {
		r.add(0, "with its aliases expanded the file has more than %d keys and values", MaxValues)
		return nil
	}
	return root
}

// withinBounds reports whether the tokens are one document, small and shallow enough to parse.
func (r *report) withinBounds(tokens token.Tokens) bool {
	var columns []int
	brackets, entries, keyColumn, line := 0, 0, 0, 0
	begun, ended := false, false
	for _, t := range tokens {
		if t.Position.Line != line {
			line, keyColumn = t.Position.Line, t.Position.Column
		}
		switch t.Type {
		case token.CommentType:
			continue
		case token.DocumentHeaderType, token.DocumentEndType:
			ended = begun
			continue
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		case token.CollectEntryType:
			entries++
		case token.SequenceEntryType, token.MappingKeyType, token.MappingValueType:
			entries++
			if t.Type != token.MappingValueType {
				keyColumn = t.Position.Column
			}
			if brackets == 0 {
				outer, _ := slices.BinarySearch(columns, keyColumn)
				columns = append(columns[:outer], keyColumn)
			}
			keyColumn++
		default:
		}
		begun = entries > 0 || brackets > 0
		switch {
		case ended:
			r.add(line, "a second YAML document starts here; a catalogue is one document, so remove the --- or ... above")
		case brackets+len(columns) > MaxDepth:
			r.add(line, "this is nested more than %d deep", MaxDepth)
		case entries > MaxValues:
			r.add(line, "the file has more than %d keys and values", MaxValues)
		case len(t.Value) > maxScalar:
			r.add(line, "this text is over %d bytes long; is a colon or a closing quote missing?", maxScalar)
		default:
			continue
		}
		return false
	}
	return true
}

// builder turns the parser's tree into nodes. It stops once values passes MaxValues.
type builder struct {
	*report
	anchors map[string]anchor
	values  int
}

type anchor struct {
	*node
	values int
}

func (b *builder) build(source ast.Node) *node {
	n := &node{line: source.GetToken().Position.Line}
	if b.values++; b.values > MaxValues {
		n.kind = broken
		return n
	}
	switch source := source.(type) {
	case *ast.NullNode:
	case *ast.AnchorNode:
		before := b.values
		n = b.build(source.Value)
		b.anchors[source.Name.GetToken().Value] = anchor{n, b.values - before}
	case *ast.AliasNode:
		name := source.Value.GetToken().Value
		if target, ok := b.anchors[name]; ok {
			b.values += target.values
			return target.node
		}
		n.kind = broken
		b.add(n.line, "*%s has no anchor &%s that ends above it", name, name)
	case *ast.SequenceNode:
		n.kind = list
		for _, item := range source.Values {
			n.items = append(n.items, b.build(item))
		}
	case *ast.MappingNode:
		n.kind, n.pairs = mapping, b.pairs(source.Values)
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		t := source.GetToken()
		n.kind, n.text = scalar, t.Value
		n.quoted = t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType
	default:
		n.kind = broken
		b.add(n.line, "a catalogue has no use for YAML's %q; write a plain value, or put it in quotes", source.GetToken().Value)
	}
	return n
}

// pairs builds a mapping. Its own keys beat merged ones, and an earlier merge a later.
func (b *builder) pairs(entries []*ast.MappingValueNode) []pair {
	var own, merged []pair
	lines := map[string]int{}
	for _, entry := range entries {
		if entry.Key.Type() == ast.MergeKeyType {
			merged = append(merged, b.merge(entry)...)
			continue
		}
		key, value := b.build(entry.Key), b.build(entry.Value)
		switch first, repeated := lines[key.text]; {
		case key.kind == broken:
		case key.kind != scalar:
			b.add(key.line, "a name is needed before the colon; if this is one, put it in quotes")
		case repeated:
			b.add(key.line, "%q is given twice; the first is on line %d", key.text, first)
		default:
			lines[key.text] = key.line
			own = append(own, pair{key.text, key.line, value})
		}
	}
	for _, p := range merged {
		if _, overridden := lines[p.key]; !overridden {
			lines[p.key] = p.line
			own = append(own, p)
		}
	}
	return own
}

func (b *builder) merge(entry *ast.MappingValueNode) []pair {
	var pairs []pair
	for _, source := range b.build(entry.Value).asList() {
		if source.kind != mapping && source.kind != broken {
			b.add(entry.Key.GetToken().Position.Line, "<< can merge only names with values, as in <<: *basic")
		}
		pairs = append(pairs, source.pairs...)
	}
	return pairs
}

// asList takes a lone value for a list of one.
func (n *node) asList() []*node {
	switch n.kind {
	case empty:
		return nil
	case list:
		return n.items
	default:
		return []*node{n}
	}
}
