package deploytest

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/paidup-dev/paidup/"

// program is the functions' source, type-checked.
type program struct {
	files *token.FileSet
	info  types.Info
	own   map[string]*types.Package
	// exported reads other modules' packages, as compiled.
	exported types.Importer
	// code holds a function's body, a package variable's value, and everything that is ever put in a field of a function type.
	code map[types.Object][]ast.Node
	// funcs lists the functions and methods.
	funcs []*types.Func
}

func (p *program) Import(path string) (*types.Package, error) {
	if pkg := p.own[path]; pkg != nil {
		return pkg, nil
	}
	return p.exported.Import(path)
}

func loadFunctions(t *testing.T) *program {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-export", "-json=ImportPath,Dir,GoFiles,Export", "./functions/...")
	list.Dir, list.Stderr = root, t.Output()
	listed, err := list.Output()
	must(t, err)

	compiled := map[string]string{}
	p := &program{files: token.NewFileSet(), own: map[string]*types.Package{}, code: map[types.Object][]ast.Node{}}
	p.info = types.Info{Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}}
	p.exported = importer.ForCompiler(p.files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	for packages := json.NewDecoder(bytes.NewReader(listed)); packages.More(); {
		var pkg struct {
			ImportPath, Dir, Export string
			GoFiles                 []string
		}
		must(t, packages.Decode(&pkg))
		if compiled[pkg.ImportPath] = pkg.Export; !strings.HasPrefix(pkg.ImportPath, module) {
			continue
		}
		var files []*ast.File
		for _, name := range pkg.GoFiles {
			file, err := parser.ParseFile(p.files, filepath.Join(pkg.Dir, name), nil, parser.SkipObjectResolution)
			must(t, err)
			files = append(files, file)
		}
		p.own[pkg.ImportPath], err = (&types.Config{Importer: p}).Check(pkg.ImportPath, p.files, files, &p.info)
		must(t, err)
		for _, file := range files {
			ast.Inspect(file, p.index)
		}
	}
	return p
}

func (p *program) index(node ast.Node) bool {
	put := func(target ast.Expr, value ast.Node) {
		if selector, ok := target.(*ast.SelectorExpr); ok {
			target = selector.Sel
		}
		name, _ := target.(*ast.Ident)
		if field, ok := p.info.Uses[name].(*types.Var); ok && field.IsField() {
			if _, callable := field.Type().Underlying().(*types.Signature); callable {
				p.code[field.Origin()] = append(p.code[field.Origin()], value)
			}
		}
	}
	switch n := node.(type) {
	case *ast.FuncDecl:
		f := p.info.Defs[n.Name].(*types.Func)
		p.funcs, p.code[f] = append(p.funcs, f), []ast.Node{n.Body}
	case *ast.ValueSpec:
		for _, name := range n.Names {
			for _, value := range n.Values {
				p.code[p.info.Defs[name]] = append(p.code[p.info.Defs[name]], value)
			}
		}
	case *ast.KeyValueExpr:
		put(n.Key, n.Value)
	case *ast.AssignStmt:
		for i, target := range n.Lhs {
			put(target, n.Rhs[min(i, len(n.Rhs)-1)])
		}
	}
	return true
}

// nameOf gives "processor.Lanes.Process" for a method, and "record.Fetch" for a function.
func nameOf(f *types.Func) string {
	name := f.Name()
	if receiver := f.Signature().Recv(); receiver != nil {
		of := types.TypeString(receiver.Type(), func(*types.Package) string { return "" })
		name = strings.TrimPrefix(of, "*") + "." + name
	}
	return f.Pkg().Name() + "." + name
}

// targets lists what a use of f can run: f itself, or for an interface's method every method that fits it.
func (p *program) targets(f *types.Func) (targets []*types.Func) {
	receiver := f.Signature().Recv()
	if receiver == nil || !types.IsInterface(receiver.Type()) {
		return []*types.Func{f}
	}
	wanted := receiver.Type().Underlying().(*types.Interface)
	for _, m := range p.funcs {
		if on := m.Signature().Recv(); on != nil && m.Name() == f.Name() && (types.Implements(on.Type(), wanted) || types.Implements(types.NewPointer(on.Type()), wanted)) {
			targets = append(targets, m)
		}
	}
	return targets
}

// isAdapter reports whether f is where the use cases end and AWS begins.
func isAdapter(f *types.Func) bool {
	return strings.HasPrefix(f.Pkg().Path(), module+"internal/aws/") && f.Signature().Recv() != nil || strings.HasPrefix(nameOf(f), "secret.Cached.")
}

// exit is a way out to AWS: an adapter's method and the package that calls it, or the text of a call that is singled out.
type exit struct{ from, to string }

// reach says where to walk. A name stands for all that begin with it: "api." is a whole package.
type reach struct {
	entries, never []string
	// singled holds the text of calls that are exits themselves, and are not followed.
	singled []string
}

// exits finds each exit on any path from the entries, whatever the conditions on the way, and gives one place where it is.
func (p *program) exits(r reach) map[exit]token.Position {
	among := func(names []string, f *types.Func) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(nameOf(f), name) })
	}
	found, seen := map[exit]token.Position{}, map[types.Object]bool{}
	var visit func(types.Object)
	visit = func(o types.Object) {
		if seen[o] {
			return
		}
		seen[o] = true
		for _, node := range p.code[o] {
			ast.Inspect(node, func(node ast.Node) bool {
				if call, ok := node.(*ast.CallExpr); ok && slices.Contains(r.singled, types.ExprString(call)) {
					found[exit{to: types.ExprString(call)}] = p.files.Position(call.Pos())
					return false
				}
				name, _ := node.(*ast.Ident)
				switch used := p.info.Uses[name].(type) {
				case *types.Var:
					visit(used.Origin())
				case *types.Func:
					if used.Pkg() == nil || p.own[used.Pkg().Path()] == nil {
						break
					}
					for _, f := range p.targets(used.Origin()) {
						if isAdapter(f) {
							found[exit{o.Pkg().Name(), nameOf(f)}] = p.files.Position(name.Pos())
						} else if !among(r.never, f) {
							visit(f)
						}
					}
				}
				return true
			})
		}
	}
	for _, f := range p.funcs {
		if among(r.entries, f) {
			visit(f)
		}
	}
	return found
}
